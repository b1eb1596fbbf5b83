"""Gaussian posteriors over networks, and the Monte Carlo engines."""
