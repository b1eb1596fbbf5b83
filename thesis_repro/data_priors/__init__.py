"""The experiments of Dziugaite's talk: priors that depend on the data."""
