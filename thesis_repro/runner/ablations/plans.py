"""This module lists every ablation, with every setting tried. docs/replication.md has the rules."""

from thesis_repro.runner.ablations.model import Ablation, depart, late, undo, vary
from thesis_repro.runner.needs import BOTH, CIFAR, GREYS, MNIST, NO_DATA

_CURVES = "fig1.1/* fig1.2/* figA.5/*"
_RELAXED = {"prefix_published": "relaxed"}
_CHOSEN = "(ours was chosen with results in view)"

ABLATIONS = (
    Ablation(
        "ablation.margin",
        "Three readings of the margin",
        CIFAR,
        90,
        f"{_CURVES} fig1.3/*-misordered* fig1.3/early-complexity*",
        [vary(invariance_margin="logit_gap"), vary(invariance_margin="signed")],
        subject="how the margin is defined",
        reading="ch1_spectral.experiments:with_complexities",
    ),
    Ablation(
        "ablation.shift",
        "The size of the translations",
        CIFAR,
        20,
        "fig1.1/translated-*",
        [
            vary(invariance_shift=3),
            vary(invariance_shift=3, invariance_fill="edge"),
            vary(invariance_shift=3, invariance_fill="edge", invariance_margin="signed"),
            late(vary(invariance_shift=16)),
        ],
        subject="large translations (chosen because they give the effect)",
    ),
    Ablation(
        "ablation.elastic",
        "The strength of the elastic deformations",
        CIFAR,
        20,
        "fig1.1/elastic-* fig1.1/translated-under-elastic",
        [vary(invariance_elastic_strength=strength) for strength in (34.0, 100.0, 200.0)],
        subject="strong deformations (chosen because they give the effect)",
    ),
    Ablation(
        "ablation.parseval",
        "The Parseval step of the author's scripts",
        CIFAR,
        60,
        "fig1.1/control-at-last-line fig1.1/scale fig1.1/axis fig1.3/control-overfits "
        "fig1.3/control-misordered",
        [vary(invariance_parseval=0.01)],
        subject="leaving out the Parseval step of the author's scripts",
    ),
    Ablation(
        "ablation.seeds1",
        "Chapter 1 on more seeds",
        CIFAR,
        150,
        f"{_CURVES} fig1.3/early-errors",
    ),
    Ablation(
        "ablation.vi",
        "VI's batch and parameter",
        MNIST,
        20,
        "fig2.2/mnist10-vi-* fig2.4/mnist10-closed-form fig2.4/mnist10-closed-form-tighter",
        [
            *(vary(vi_batch_size=size) for size in (500, 2000, 5000, 12_500)),
            vary(vi_parameter="log_deviation"),
            vary(vi_parameter="log_deviation", vi_batch_size=500),
            undo(vi_beta_range=(1.0, 5.0), vi_beta_points=2),
            depart(vi_estimator="local"),
        ],
        subject=f"VI's batch size {_CHOSEN}",
    ),
    Ablation(
        "ablation.oracle",
        "The oracle's floor on the curvature",
        MNIST,
        10,
        "fig2.4/mnist*-oracle fig2.4/*-oracle-tighter fig2.5/*-skfac fig2.5/*-beats-oracle",
        [vary(oracle_floors=(floor,)) for floor in (1e-14, 1e-8, 1e-6)],
        subject=f"the oracle's floor on the curvature {_CHOSEN}",
    ),
    Ablation(
        "ablation.radius",
        "Which posteriors Figure 2.3 shades",
        BOTH,
        9,
        "fig2.3/*",
        [vary(isotropic_deviation_range=(0.031, 0.1))],
        subject="how wide the posteriors are",
    ),
    Ablation(
        "ablation.seeds2",
        "VI and the loss profile on more seeds",
        MNIST,
        45,
        "fig2.2/mnist5-vi-init fig2.3/mnist2-quadratic fig2.4/mnist[12]*-closed-form "
        "fig2.4/mnist[12]*-closed-form-tighter",
    ),
    Ablation(
        "ablation.seeds_mnist",
        "The oracle, sK-FAC and the last layer on more seeds",
        MNIST,
        45,
        "fig2.4/mnist*-oracle* fig2.5/* table3.2/mnist* figC.3/mnist*",
    ),
    Ablation(
        "ablation.layers",
        "How the two last layers are fitted",
        BOTH,
        30,
        "table3.2/*",
        [
            vary(latent_epochs=100),
            vary(latent_epochs=1),
            vary(latent_rate=0.15),
            vary(latent_cutoff=0.0),
            vary(latent_cutoff=0.01),
        ],
        subject="how long and how fast the last layer is trained",
    ),
    Ablation(
        "ablation.synthetic",
        "The rate on the synthetic task",
        NO_DATA,
        3,
        "fig3.3/*",
        [vary(synthetic_rate=rate) for rate in (0.15, 0.5, 5.0, 15.0)],
        subject=f"the learning rate {_CHOSEN}",
    ),
    Ablation(
        "ablation.seeds3",
        "Chapter 3's closest verdicts on more seeds",
        CIFAR,
        130,
        "table3.1/cifar5-prior fig3.1/cifar2-vacuous table3.2/cifar10-discriminative "
        "table3.2/cifar2-generative table3.3/cifar2-dimension table3.3/cifar2-complexity",
        flags={"dp_engine": "fast"},
    ),
    Ablation(
        "ablation.relaxation",
        "The talk's relaxation of the kl",
        GREYS,
        40,
        "talk.*/*-start talk.*/*-best talk.coupled/headline",
        [undo(**_RELAXED)],
    ),
    Ablation(
        "ablation.coupling",
        "The talk's networks and stopping rule",
        MNIST,
        40,
        "talk.coupled/mnist-lenet-* talk.coupled/headline",
        [
            undo(sgd_checks=1),
            undo(talk_layers="authors"),
            undo(sgd_checks=1, **_RELAXED),
            undo(talk_layers="authors", **_RELAXED),
            undo(sgd_checks=1, talk_layers="authors", **_RELAXED),
        ],
    ),
    Ablation(
        "ablation.seeds4",
        "The talk's LeNets on more seeds",
        GREYS,
        90,
        "talk.covariance/mnist-lenet talk.coupled/fashion-lenet-* talk.coupled/headline "
        "talk.coupled/beats-zhou talk.direct/fashion-lenet-start",
    ),
)


def plan_of(id: str) -> Ablation:
    """Return the ablation with this id."""
    return next(plan for plan in ABLATIONS if plan.id == id)
