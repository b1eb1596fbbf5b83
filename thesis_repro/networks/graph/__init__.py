"""Reads a Keras model: its steps, its frozen part, and what its outputs depend on."""
