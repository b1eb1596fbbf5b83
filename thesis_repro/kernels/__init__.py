"""Numba compiles the inner loops that the libraries run slowly on a CPU. They work on arrays."""
