"""Keras architectures and ordinary training."""
