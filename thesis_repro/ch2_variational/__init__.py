"""Chapter 2: PAC-Bayes bounds with Gaussian posteriors round a trained network."""
