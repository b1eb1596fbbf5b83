"""Chapter 1: spectral complexity and invariance."""
