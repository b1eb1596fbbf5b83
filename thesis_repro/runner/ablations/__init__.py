"""Experiments on why a claim differs: one setting or one seed changed at a time."""
