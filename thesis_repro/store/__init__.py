"""The cache, atomic files, and what one run of an experiment works with."""
