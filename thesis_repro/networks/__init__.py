"""Keras models: their layers, their files, reading their graphs, building and training them."""
