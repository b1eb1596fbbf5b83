"""The steps from a prior to a posterior and its certificate."""
