"""Hold every check that can withhold a certificate, or ask for the user's word.

A check on the data yields an `Objection`, and `data_checks` says which of them each set of examples
must pass. They need no TensorFlow. `weight_coverage`, `vocabularies` and `untrained_init` read a
Keras model, and raise an error to refuse it. The files named `..._warnings` return notes, which
withhold nothing.
"""
