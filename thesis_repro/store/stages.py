"""This module holds the version of every stage of computation.

Raise a number when that stage's output changes. Its cache entries are then recomputed, and the
results that used it stop being current.
"""

STAGE_VERSIONS = {
    "training": 1,
    "bounds": 1,
    "spectral": 1,
    "spectral_run": 2,
    "shifted_predictions": 1,
    "layer_noise": 1,
    "estimate": 1,
    "screening": 1,
    "input_factors": 1,
    "gradient_statistics": 1,
    "variational": 1,
    "variational_objectives": 1,
    "learnt_posterior": 1,
    "dead_units": 1,
    "draws": 1,
    "loss_profile": 1,
    "dp_sgd": 1,
    "posterior_mean": 2,
    "latent": 2,
    "synthetic": 3,
    "sgd_run": 1,
    "prefix_run": 1,
    "sgd_path": 1,
    "coupled_cell": 1,
    "direct_cell": 1,
    "steepest_moves": 1,
    "sgld": 1,
    "record_prior": 2,
    "record": 2,
    "picked_record": 1,
}
