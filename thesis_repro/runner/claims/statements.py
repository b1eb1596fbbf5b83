"""This module lists the central statements of the thesis and the talk, and their claims.

Only effects decide a statement, and each belongs to one part of one statement at most.
"""

from collections.abc import Mapping
from typing import NamedTuple


class Statement(NamedTuple):
    """A statement is a conclusion that a source draws, in our words."""

    chapter: str
    text: str
    # Words that complete "It holds ...", with patterns over the ids of the claims that decide them.
    parts: Mapping[str, str]


STATEMENTS = (
    Statement(
        "ch1",
        "Spectral bounds are vacuous by orders of magnitude.",
        {"on MNIST": "fig1/spectral-orders"},
    ),
    Statement(
        "ch1",
        "Spectral complexity rises with overfitting.",
        {"across epochs": "fig1.1/correlates", "on random labels": "extra.random_labels/*"},
    ),
    Statement(
        "ch1",
        "At equal complexity, augmented data generalise better.",
        {
            "for translations": "fig1.1/translated-under-control fig*/translated-falls",
            "for deformations": "fig1.1/elastic-under-control fig*/elastic-falls",
            "for the lead of translations over deformations": "fig1.1/translated-under-elastic",
        },
    ),
    Statement(
        "ch1",
        "Spectral complexity misorders convolutional and locally connected networks.",
        {"at the end": "fig1.3/*-misordered", "early on": "fig1.3/early-complexity"},
    ),
    Statement(
        "ch1",
        "Sparse layers shrink the bound's constant, and sharing weights adds nothing.",
        {
            "for the constant": "table1.1/shrinks",
            "for the noise": "fig1.4/same-norm fig1.4/convolutional fig1.4/locally_connected",
        },
    ),
    Statement(
        "ch2",
        "A prior at the initial weights makes MNIST's bound non-vacuous.",
        {"on MNIST": "fig2.2/*-init-helps fig2.2/*-init-non-vacuous"},
    ),
    Statement(
        "ch2",
        "VI gains next to nothing over an isotropic posterior.",
        {
            "with the prior at the initial weights": "fig2.2/*-vi-init",
            "with the prior at 0": "fig2.2/*-vi-zero",
        },
    ),
    Statement(
        "ch2",
        "The loss is near quadratic where the posteriors lie.",
        {"on MNIST-2": "fig2.3/mnist2-*", "on CIFAR-2": "fig2.3/cifar2-*"},
    ),
    Statement(
        "ch2",
        "The closed form beats VI, and the oracle gains more.",
        {
            "for the closed form": "fig2.4/*-closed-form-tighter",
            "for the oracle": "fig2.4/*-oracle-tighter",
        },
    ),
    Statement(
        "ch2",
        "On CIFAR every diagonal posterior is vacuous.",
        {
            "for valid priors": "fig2.2/cifar*-vacuous fig2.4/*-closed-form-vacuous",
            "for the oracle": "fig2.4/*-oracle-vacuous",
        },
    ),
    Statement(
        "ch2",
        "sK-FAC beats diagonal posteriors, even the oracle.",
        {
            "against the closed form": "fig2.5/*-beats-diagonal",
            "against the oracle on MNIST-10": "fig2.5/mnist10-beats-oracle",
            "against the oracle on MNIST-5 and MNIST-2": "fig2.5/mnist[52]-beats-oracle",
        },
    ),
    Statement(
        "ch3",
        "A private prior is much tighter, and vacuous only on CIFAR-2.",
        {"on MNIST": "fig3.1/mnist* fig1/private-tighter", "on CIFAR": "fig3.1/cifar*"},
    ),
    Statement(
        "ch3",
        "Optimising the private posterior helps on MNIST, and mostly harms on CIFAR.",
        {"on MNIST": "figC.2/mnist*", "on CIFAR": "figC.2/cifar*"},
    ),
    Statement(
        "ch3",
        "The last layer's inputs are near a Gaussian mixture.",
        {"for their shape": "figC.3/*", "for a classifier built on that": "table3.2/on-par"},
    ),
    Statement(
        "ch3",
        "Private accuracy has a phase transition, which roughly predicts the networks'.",
        {
            "for the collapse": "fig3.3/transition",
            "for its rate": "fig3.3/rate",
            "for the prediction": "table3.3/same-*",
        },
    ),
    Statement(
        "ch3",
        "A private last layer comes near the validation error on MNIST, but not on CIFAR.",
        {
            "between the data sets": "fig3.4/mnist-nearer-star",
            "across class counts": "fig3.4/distance-grows",
        },
    ),
    Statement(
        "talk",
        "Priors that know only the distribution can be vacuous.",
        {"for Lever's bound": "talk.gibbs/*", "on the toy task": "talk.oracle/*"},
    ),
    Statement(
        "talk",
        "A prefix predicts SGD about as well as ghost samples do.",
        {
            "against the initial weights": "talk.predict/*",
            "against ghosts": "talk.distance/* talk.half/*",
        },
    ),
    Statement(
        "talk",
        "A prior from a prefix improves much on the initial weights, and on Zhou et al.",
        {
            "for SGD's own weights": "talk.coupled/*-gain talk.coupled/beats-zhou",
            "for direct minimisation": "talk.direct/*-gain",
        },
    ),
)
