"""Learning from picked examples, which a bound by sample compression can certify."""
