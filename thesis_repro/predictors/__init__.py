"""The things that a bound can be about. Each kind of model has an adapter of its own."""
