"""Gaussian posteriors over dense networks, and the Monte Carlo engine."""
