"""This module has the numbers that Pitas (2020) prints, for comparison only."""

# Read by eye from the author's plot of Figure 1.1: its grey lines, as shares of the control run's
# final complexity; that complexity, and how many times the first epoch's it is; and the
# generalisation errors at the last line.
FIGURE_1_1_LEVELS = (0.48, 0.72, 0.97)
FIGURE_1_1_AXIS = 2e7
FIGURE_1_1_GROWTH = 3.3
FIGURE_1_1_ERRORS = {"control": 32, "translated": 18.5, "elastic": 25.5}

# The training accuracy at which the text compares the two networks of Figure 1.3b.
FIGURE_1_3_ACCURACY = 0.4

# log10 of the architecture's constant: Neyshabur's, the thesis's.
TABLE_1_1 = {"LeNet-5": (2.5, 2), "AlexNet": (3.5, 2.5), "VGG-16": (4, 2.5)}

# Gains in points: the range for both steps of Figure 2.4, and sK-FAC's over the diagonal oracle.
FIGURE_2_4_GAINS = (5, 10)
FIGURE_2_5_GAINS = {"mnist10": 8.2, "mnist5": 7.5, "mnist2": 4.4}

# GPU-hours for one data set.
TABLE_B_5 = {
    "mnist": {
        "isotropic_zero": 14,
        "isotropic_init": 14,
        "vi_init": 11,
        "closed_form": 33,
        "oracle_diagonal": 10,
        "skfac": 33,
    },
    "cifar": {
        "isotropic_zero": 15,
        "isotropic_init": 15,
        "vi_init": 10,
        "closed_form": 32,
        "oracle_diagonal": 11,
    },
}

# Bounds in per cent: optimised posterior, posterior equal to the prior.
TABLE_3_1 = {
    "mnist10": (20, 23),
    "mnist5": (22, 25),
    "mnist2": (16, 23),
    "cifar10": (86, 81),
    "cifar5": (73, 77),
    "cifar2": (62, 59),
}

# Training errors in per cent: generative, discriminative.
TABLE_3_2 = {
    "mnist10": (5, 4),
    "mnist5": (7, 5),
    "mnist2": (24, 6),
    "cifar10": (34, 23),
    "cifar5": (31, 30),
    "cifar2": (15, 14),
}

# The empirical risk at CIFAR-10's knee, in per cent.
FIGURE_3_4_KNEE_RISK = 45

# Dimension, predicted complexity and the bound's complexity, both in per cent.
TABLE_3_3 = {
    "mnist10": (13, 1.49, 3.39),
    "mnist5": (12, 1.49, 1.57),
    "mnist2": (2, 0.99, 0.7),
    "cifar10": (170, 4.49, 14.84),
    "cifar5": (100, 3.25, 15.2),
    "cifar2": (80, 3.25, 11.36),
}
