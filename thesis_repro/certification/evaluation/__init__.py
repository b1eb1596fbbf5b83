"""These are the steps of `evaluate`, from the names of its metrics to its result."""
