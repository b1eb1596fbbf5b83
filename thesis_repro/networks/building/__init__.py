"""Makes the Keras models that `train` starts from when the user gives none."""
