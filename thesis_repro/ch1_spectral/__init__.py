"""Chapter 1 tests how well spectral complexity reflects a network's invariances."""
