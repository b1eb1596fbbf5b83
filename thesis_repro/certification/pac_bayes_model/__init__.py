"""`PacBayesModel` learns a Gaussian posterior inside Keras's own `fit`.

`model` has the Keras model, and `prior` what it wraps. `objectives` and `logs` serve training, and
prove nothing. `certifying` hands the posterior to the steps of `certify`.
"""
