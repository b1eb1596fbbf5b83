"""Losses, and the other numbers that say how good predictions are. They need no TensorFlow."""
