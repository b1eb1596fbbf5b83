"""Chapter 2 proves PAC-Bayes bounds with Gaussian posteriors round a trained network."""
