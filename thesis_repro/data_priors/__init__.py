"""The experiments of Dziugaite's talk use priors that depend on the data."""
