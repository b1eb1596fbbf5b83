"""Chapter 1: spectral complexity."""
