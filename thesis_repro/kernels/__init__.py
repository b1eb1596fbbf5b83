"""The inner loops that the libraries run slowly on a CPU, compiled by Numba. Arrays in and out."""
