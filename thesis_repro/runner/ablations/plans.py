"""Every ablation, with every setting that was tried. docs/replication.md has the rules."""

from thesis_repro.runner.ablations.model import Ablation, depart, late, undo, vary
from thesis_repro.runner.needs import BOTH, CIFAR, EVERY, GREYS, MNIST, NO_DATA

_CURVES = "fig1.1/* fig1.2/* figA.5/* fig1.3/*"
_TRANSLATED = "fig1.1/translated-error fig1.1/translated-below-*"
_ELASTIC = "fig1.1/elastic-* fig1.1/translated-below-elastic"
_RELAXED = {"prefix_published": "relaxed"}

# fmt: off
ABLATIONS = (
    Ablation("ablation.margin", "Three readings of the margin", CIFAR, 120, _CURVES,
             [vary(invariance_margin="logit_gap"), vary(invariance_margin="signed")],
             reading="ch1_spectral.experiments:with_complexities"),
    Ablation("ablation.shift", "The size of the translations", CIFAR, 20, _TRANSLATED,
             [vary(invariance_shift=3), vary(invariance_shift=3, invariance_fill="edge"),
              vary(invariance_shift=3, invariance_fill="edge", invariance_margin="signed"),
              late(vary(invariance_shift=16))]),
    Ablation("ablation.elastic", "The strength of the elastic deformations", CIFAR, 20, _ELASTIC,
             [vary(invariance_elastic_strength=strength) for strength in (34.0, 100.0, 200.0)]),
    Ablation("ablation.parseval", "The Parseval step of the author's scripts", CIFAR, 60,
             "fig1.1/control-error fig1.1/scale fig1.1/axis fig1.3/control-* fig1.3/same-order",
             [vary(invariance_parseval=0.01)]),
    Ablation("ablation.noise", "The factor on the predicted norm", NO_DATA, 0, "fig1.4/*",
             [vary(noise_factor=1.0)]),
    Ablation("ablation.seeds1", "Chapter 1's close verdicts on more seeds", CIFAR, 150,
             f"{_CURVES} fig1.4/*"),
    Ablation("ablation.vi", "VI's batch and parameter", MNIST, 20,
             "fig2.[12]/mnist10-vi-* fig2.4/mnist10-closed-form",
             [*(vary(vi_batch_size=size) for size in (500, 2000, 5000, 12_500)),
              vary(vi_parameter="log_deviation"),
              vary(vi_parameter="log_deviation", vi_batch_size=500),
              undo(vi_beta_range=(1.0, 5.0), vi_beta_points=2), depart(vi_estimator="local")]),
    Ablation("ablation.oracle", "The oracle's floor on the curvature", MNIST, 10,
             "fig2.4/mnist*-oracle fig2.5/*-skfac",
             [vary(oracle_floors=(floor,)) for floor in (1e-14, 1e-8, 1e-6)]),
    Ablation("ablation.radius", "Which posteriors Figure 2.3 shades", BOTH, 9, "fig2.3/*",
             [vary(isotropic_deviation_range=(0.031, 0.1))]),
    Ablation("ablation.seeds2", "Chapter 2's close verdicts on more seeds", BOTH, 90,
             "fig1/* fig2.*"),
    Ablation("ablation.layers", "How the two last layers are fitted", BOTH, 30, "table3.2/*",
             [vary(latent_epochs=100), vary(latent_epochs=1), vary(latent_rate=0.15),
              vary(latent_cutoff=0.0), vary(latent_cutoff=0.01)]),
    Ablation("ablation.synthetic", "The rate on the synthetic task", NO_DATA, 3, "fig3.3/*",
             [vary(synthetic_rate=rate) for rate in (0.15, 0.5, 1.5, 5.0, 15.0)]),
    Ablation("ablation.seeds3", "Chapter 3's close verdicts on more seeds", BOTH, 120,
             "fig3.* figC.* table3.*"),
    Ablation("ablation.relaxation", "The talk's relaxation of the kl", GREYS, 70,
             "talk.*/*-start talk.*/*-best talk.coupled/headline", [undo(**_RELAXED)]),
    Ablation("ablation.coupling", "The talk's networks and stopping rule", MNIST, 40,
             "talk.coupled/mnist-lenet-*",
             [undo(sgd_checks=1), undo(talk_layers="authors"), undo(sgd_checks=1, **_RELAXED),
              undo(talk_layers="authors", **_RELAXED),
              undo(sgd_checks=1, talk_layers="authors", **_RELAXED)]),
    Ablation("ablation.seeds4", "The talk's close verdicts on more seeds", EVERY, 90, "talk.*"),
)
# fmt: on


def plan_of(id: str) -> Ablation:
    return next(plan for plan in ABLATIONS if plan.id == id)
