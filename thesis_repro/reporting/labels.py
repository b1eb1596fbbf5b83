"""This module says how data sets and methods are named and drawn."""

from thesis_repro.summary.style import BLACK, BLUE, GREEN, GREY, ORANGE, VERMILION, Method

DATASETS = {
    "mnist10": "MNIST-10",
    "mnist5": "MNIST-5",
    "mnist2": "MNIST-2",
    "cifar10": "CIFAR-10",
    "cifar5": "CIFAR-5",
    "cifar2": "CIFAR-2",
    "fashion10": "Fashion-MNIST",
}

METHODS = {
    "spectral": Method("Spectral", BLACK, "^"),
    "isotropic_zero": Method("Isotropic, prior at 0", GREY, "v"),
    "isotropic_init": Method("Isotropic, prior at init", BLUE, "o"),
    "vi_zero": Method("VI, prior at 0", GREEN, "P"),
    "vi_init": Method("VI, prior at init", ORANGE, "s"),
    "learnt": Method("Learnt mean (Dziugaite and Roy)", VERMILION, "*"),
    "closed_form": Method("Closed-form diagonal", BLUE, "p"),
    "oracle_diagonal": Method("Oracle diagonal prior (invalid)", BLACK, "X"),
    "oracle_floored": Method("Oracle with a floor (ours)", GREY, "x"),
    "skfac": Method("sK-FAC", GREEN, "s"),
    "skfac_draw": Method("One draw from sK-FAC", ORANGE, "o"),
    "kronecker": Method("Full Kronecker", ORANGE, "h"),
    "dp_sgd": Method("DP-SGD", VERMILION, "D"),
    "dp_sgd_tuned": Method("DP-SGD, tuned on the test split", GREEN, "d"),
    "dp_sgd_optimised": Method("DP-SGD prior, optimised posterior", BLUE, "o"),
    "dp_sgd_unoptimised": Method("DP-SGD prior, unfitted posterior", GREY, "v"),
    "dp_sgd_optimised_no_chernoff": Method("Optimised, without the Chernoff term", GREEN, "s"),
    "dp_sgd_unoptimised_no_chernoff": Method("Unfitted, without the Chernoff term", BLACK, "^"),
    "dp_sgd_refined": Method("DP-SGD prior, refined posterior (ours)", ORANGE, "s"),
    "dp_sgd_last_layer": Method("DP-SGD, last layer only (invalid)", BLACK, "X"),
}

ARCHITECTURES = {
    "convolutional": "Convolutional",
    "locally_connected": "Locally connected",
    "scrambled": "Scrambled pixels",
    "bias_free": "Convolutional, no biases",
    "mlp": "MLP",
    "lenet": "LeNet",
    "convnet": "small convolutional net",
}

TALK_METHODS = {
    "coupled": "Coupled SGD (Gibbs)",
    "coupled_ghost": "Coupled SGD with ghosts (Gibbs)",
    "ghost_holdout": "Hold-out, the network with ghosts",
    "direct": "Direct minimisation (Gibbs)",
    "oracle_covariance": "Oracle covariance",
    "prefix_holdout": "Hold-out, the prior's network",
}


def dataset_title(dataset: str) -> str:
    """Return a data set's name outside the thesis, where MNIST always has ten classes."""
    return DATASETS[dataset].replace("MNIST-10", "MNIST")


def task_title(dataset: str, architecture: str) -> str:
    """Return the name of one of the talk's tasks."""
    return f"{dataset_title(dataset)}, {ARCHITECTURES[architecture]}"
