"""The checks on a user's data that can withhold a certificate. None of them needs TensorFlow."""
