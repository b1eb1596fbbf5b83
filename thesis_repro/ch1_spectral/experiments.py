"""This module computes the numbers behind Figures 1.1 to 1.3 and A.5."""

import copy
import dataclasses
import math
from collections.abc import Mapping, Sequence

import numpy as np

from thesis_repro.ch1_spectral.constants import small_network
from thesis_repro.ch1_spectral.margin_certificate import certify_margins
from thesis_repro.ch1_spectral.runs import RunKey, SpectralRun, run
from thesis_repro.ch1_spectral.settings import Invariance
from thesis_repro.lab.results import Point, Result
from thesis_repro.lab.series import Series, point
from thesis_repro.lab.workspace import Workspace
from thesis_repro.networks.norms import Norms, neyshabur_complexity
from thesis_repro.setting_fields import Confidence
from thesis_repro.store.hashing import digest_arrays

AUGMENTATIONS = ("translated", "elastic")
_ARCHITECTURES = ("convolutional", "locally_connected")


def three_data_sets(space: Workspace) -> Result:
    """Return Figure 1.1's curves, and the bounds on its control set."""
    curves, bounds = space.map(lambda part: part(space), (some_curves, _control_bounds))
    return curves | bounds


def some_curves(space: Workspace, *names: str) -> Result:
    """Return Figure 1.1's curves for the named data sets, or for all three."""
    keys = _three_keys(space, "convolutional")
    if names:
        keys = [key for key in keys if key.augmentation in names]
    return curves_for(space, keys)


def architecture_pair(space: Workspace, augmentation: str, until: float | None = None) -> Result:
    """Return one panel of Figure 1.3, or its start up to the training accuracy `until`."""
    keys = [key for key in _six_keys(space) if key.augmentation == augmentation]
    return curves_for(space, keys, until=until)


def augmentation_sweep(space: Workspace, measure: str = "neyshabur", *names: str) -> Result:
    """Return Figure 1.2's curves for the named augmentations, or for both."""
    fractions = sorted(set(space.settings(Invariance).fractions))
    keys = [RunKey()]
    for name in names or AUGMENTATIONS:
        keys += [RunKey(augmentation=name, fraction=fraction) for fraction in fractions]
    return curves_for(space, keys, measure)


def bartlett_sweep(space: Workspace) -> Result:
    """Return Figure A.5's curves, which are Figure 1.2's with R' of (1.4) in place of R."""
    return augmentation_sweep(space, "bartlett")


def two_architectures(space: Workspace) -> Result:
    """Return Figure 1.3's curves, and each architecture's bound on the control set."""
    curves = curves_for(space, _six_keys(space))
    return curves | {"series": [_printed_bound(space, name) for name in _ARCHITECTURES]}


def curves_for(
    space: Workspace,
    keys: Sequence[RunKey],
    measure: str = "neyshabur",
    until: float | None = None,
) -> Result:
    """Return a curve for each run, with its complexity at every epoch."""

    def curve(key: RunKey) -> Result:
        return key._asdict() | {"epochs": run(space, key, until)["epochs"]}

    return with_complexities(space, {"measure": measure, "curves": space.map(curve, keys)})


def with_complexities(space: Workspace, result: Result) -> Result:
    """Return the curves with each epoch's `complexity`: its measure over its mean margin.

    It is None where that margin is not positive. R has a second reading, with the Frobenius norm
    over free parameters, which gives `neyshabur_free` and `complexity_free`.
    """
    settings = space.settings(Invariance)
    measure = result["measure"]
    margin_field = "margin" if settings.margin == "signed" else settings.margin
    curves = copy.deepcopy(result["curves"])
    for curve in curves:
        for epoch in curve["epochs"]:
            margin = epoch[margin_field]
            epoch["complexity"] = epoch[measure] / margin if margin > 0 else None
            if measure == "neyshabur":
                free = free_complexity(epoch["norms"], curve["architecture"], settings.channels)
                epoch["neyshabur_free"] = free
                epoch["complexity_free"] = free / margin if margin > 0 else None
    return {"measure": measure, "margin": settings.margin, "curves": curves}


def free_complexity(
    norms: Sequence[Mapping[str, float]], architecture: str, channels: Sequence[int]
) -> float:
    """Return R of (1.3) with each Frobenius norm taken over the layer's free parameters.

    `norms` are those of the unrolled operators, in which a shared kernel appears once for every
    position of its output map.
    """
    layers = [Norms(**layer) for layer in norms]
    if architecture != "locally_connected":
        for depth, (_, _, side) in enumerate(small_network(channels).convolutions):
            kernel_norm = layers[depth].frobenius / side
            layers[depth] = dataclasses.replace(layers[depth], frobenius=kernel_norm)
    return neyshabur_complexity(layers)


def _three_keys(space: Workspace, architecture: str) -> list[RunKey]:
    """Return the runs on the control set, and on the largest share of each augmentation."""
    most = max(space.settings(Invariance).fractions)
    return [RunKey(architecture), *(RunKey(architecture, name, most) for name in AUGMENTATIONS)]


def _six_keys(space: Workspace) -> list[RunKey]:
    """Return the runs of both architectures on the three data sets."""
    return [key for name in _ARCHITECTURES for key in _three_keys(space, name)]


def _control_bounds(space: Workspace) -> Result:
    return {"series": space.map(lambda make: make(space), (_printed_bound, _certified_bound))}


def _printed_bound(space: Workspace, architecture: str = "convolutional") -> Series:
    """Return Theorem 1.3.1 or 1.3.6 with constant 1, at the last mean margin of the logits."""
    record = run(space, RunKey(architecture))
    last, margins = record["epochs"][-1], record["margins"]
    if not last["margin"] > 0:
        return _series(architecture, "spectral", record, [])
    channels = space.settings(Invariance).channels
    constant = small_network(channels).thesis_constant()
    scale = record["input_norm"] / (last["margin"] * math.sqrt(len(margins)))
    loss = float(np.mean(margins <= last["margin"]))
    unrolled = loss + scale * constant * last["neyshabur"]
    free = loss + scale * constant * free_complexity(last["norms"], architecture, channels)
    found = point(loss, unrolled, None, published_bound_free=free)
    return _series(architecture, "spectral", record, [found])


def _certified_bound(space: Workspace) -> Series:
    """Return the margin certificate of the bias-free network on the control set, which is i.i.d."""
    record = run(space, RunKey("bias_free"))
    certificate = certify_margins(
        record["weights"],
        [layer["operator"] for layer in record["epochs"][-1]["norms"]],
        record["margins"],
        image_shape=(32, 32, 3),
        delta=space.settings(Confidence).delta,
        hashes={"data": record["data_digest"], "posterior": digest_arrays(record["weights"])},
    )
    points = [point(certificate.empirical_risk, None, certificate)] if certificate else []
    return _series("bias_free", "margin", record, points)


def _series(architecture: str, method: str, record: SpectralRun, points: list[Point]) -> Series:
    details = {"architecture": architecture, "test_error": record["epochs"][-1]["test_error"]}
    return {"dataset": "cifar10", "method": method, **details, "points": points}
