"""Results in; plots, tables and pages out. No TensorFlow."""
