"""The central statements of the thesis and the talk, and the claims behind each."""

from typing import NamedTuple


class Statement(NamedTuple):
    text: str
    picture: str  # a catalogue entry
    claims: str  # patterns over their ids
    decided_by: str  # those that are the statement itself; the others are its numbers
    sentence: str  # {id} stands for that claim's measured value


STATEMENTS = (
    Statement(
        "Spectral bounds are vacuous by orders of magnitude.",
        "fig1",
        "fig1/spectral-*",
        "fig1/spectral-*",
        "On MNIST the bound is {fig1/spectral-vacuous}%.",
    ),
    Statement(
        "At equal spectral complexity, augmented data give a lower generalisation error.",
        "fig1.1",
        "fig1.1/[!a]* fig1.2/* figA.5/*",
        "fig1.1/errors-differ fig1.1/*-below-control fig1.2/* figA.5/*",
        "The least gap is {fig1.1/translated-below-control} points for translations, and "
        "{fig1.1/elastic-below-control} for deformations.",
    ),
    Statement(
        "Convolutional and locally connected networks get the same bound, which misorders them.",
        "fig1.3",
        "fig1.3/* fig1.4/*",
        "fig1.3/same-order fig1.3/*-misordered fig1.4/same-norm",
        "The two bounds end {fig1.3/same-order} orders of magnitude apart.",
    ),
    Statement(
        "Using a convolution's structure shrinks the bound's constant.",
        "table1.1",
        "table1.1/*",
        "table1.1/*",
        "For VGG-16, its log10 falls from {table1.1/vgg-16-neyshabur} to {table1.1/vgg-16-thesis}.",
    ),
    Statement(
        "A prior at the initial weights is what makes MNIST's bound non-vacuous.",
        "fig2.1",
        "fig2.[12]/*-init-* fig2.2/*-zero-*vacuous fig1/pac-bayes-non-vacuous",
        "fig2.[12]/*-init-* fig1/pac-bayes-non-vacuous",
        "It gains {fig2.1/mnist10-init-helps} points, to {fig2.1/mnist10-init-non-vacuous}%.",
    ),
    Statement(
        "Mean-field VI gains little or nothing over an isotropic posterior.",
        "fig2.2",
        "fig2.[12]/*-vi-*",
        "fig2.2/*-vi-init",
        "On MNIST-10 its gain is {fig2.1/mnist10-vi-init} points.",
    ),
    Statement(
        "Closed forms beat VI, an oracle prior gains more, and CIFAR stays vacuous.",
        "fig2.4",
        "fig2.3/* fig2.4/* fig2.2/cifar*-vacuous",
        "fig2.4/* fig2.2/cifar*-vacuous",
        "On MNIST-10 they gain {fig2.4/mnist10-closed-form} points, then {fig2.4/mnist10-oracle}.",
    ),
    Statement(
        "Block-diagonal posteriors tighten the bound, even beyond the diagonal oracle.",
        "fig2.5",
        "fig2.5/*",
        "fig2.5/*",
        "On MNIST-10, sK-FAC is {fig2.5/mnist10-skfac} points below the oracle.",
    ),
    Statement(
        "A private prior is much tighter, and non-vacuous on CIFAR-10 and CIFAR-5.",
        "fig3.1",
        "fig3.1/* fig1/private-tighter table3.1/*-prior",
        "fig3.1/* fig1/private-tighter",
        "It gives {fig3.1/mnist10-non-vacuous}% on MNIST and {fig3.1/cifar10-non-vacuous}% on "
        "CIFAR-10.",
    ),
    Statement(
        "Optimising the private posterior gives small gains on MNIST.",
        "figC.2",
        "figC.2/* table3.1/*-optimised",
        "figC.2/mnist*",
        "On MNIST-10 the gain is {figC.2/mnist10-gain} points, where the thesis has 3.",
    ),
    Statement(
        "The last layer's inputs are near a Gaussian mixture.",
        "fig3.2",
        "figC.3/* table3.2/*",
        "figC.3/* table3.2/on-par",
        "On MNIST-10 the Gaussian classifier errs on {table3.2/mnist10-generative}%, and a "
        "trained one on {table3.2/mnist10-discriminative}%.",
    ),
    Statement(
        "Private accuracy has a transition in dimension and epsilon, which roughly predicts the "
        "networks'.",
        "fig3.3",
        "fig3.3/* fig3.4/* table3.3/*",
        "fig3.3/* fig3.4/* table3.3/same-*",
        "For MNIST-10 it predicts a complexity of {table3.3/mnist10-predicted}%, against "
        "{table3.3/mnist10-complexity}%.",
    ),
    Statement(
        "Distribution-dependent priors can be vacuous where data-dependent ones are not.",
        "talk.oracle",
        "talk.gibbs/* talk.oracle/*",
        "talk.gibbs/* talk.oracle/*",
        "On a toy task they give {talk.oracle/oracle-vacuous}% and {talk.oracle/data-dependent}%.",
    ),
    Statement(
        "A prior from a prefix of the data improves much on the initial weights, to about 11%.",
        "talk.coupled",
        "talk.coupled/* talk.direct/* talk.covariance/*",
        "talk.*/*-gain talk.coupled/headline",
        "LeNet's bound falls from {talk.coupled/mnist-lenet-start}% to {talk.coupled/headline}%.",
    ),
    Statement(
        "A prefix predicts SGD about as well as fresh ghost samples do.",
        "talk.distance",
        "talk.distance/*",
        "talk.distance/*",
        "For LeNet on MNIST, its scaled distance is {talk.distance/mnist-lenet} times theirs.",
    ),
)
