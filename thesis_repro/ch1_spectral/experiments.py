"""Figures 1.1 to 1.3 and A.5."""

import copy
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from thesis_repro.ch1_spectral.constants import small_network
from thesis_repro.ch1_spectral.margin_certificate import certify_margins
from thesis_repro.ch1_spectral.runs import RunKey, run
from thesis_repro.ch1_spectral.settings import Invariance
from thesis_repro.lab.series import Series, point
from thesis_repro.lab.workspace import Workspace
from thesis_repro.setting_fields import Confidence
from thesis_repro.store.hashing import digest_arrays

AUGMENTATIONS = ("translated", "elastic")
_KINDS = ("convolutional", "locally_connected")


def three_data_sets(space: Workspace) -> dict[str, Any]:
    """Figure 1.1, and how vacuous the bounds are on the control set."""
    parts = space.map(lambda part: part(space), (some_curves, _control_bounds))
    return parts[0] | parts[1]


def some_curves(space: Workspace, *names: str) -> dict[str, Any]:
    """Figure 1.1's curves for these data sets, or for all three."""
    keys = _extremes(space, "convolutional")
    return _curves(space, [k for k in keys if not names or k.augmentation in names], "neyshabur")


def architecture_pair(
    space: Workspace, augmentation: str, until: float | None = None
) -> dict[str, Any]:
    """One panel of Figure 1.3, or its start, up to a training accuracy."""
    keys = [k for kind in _KINDS for k in _extremes(space, kind) if k.augmentation == augmentation]
    return _curves(space, keys, "neyshabur", until)


def _control_bounds(space: Workspace) -> dict[str, Any]:
    return {"series": space.map(lambda make: make(space), (_theorem, _twin))}


def augmentation_sweep(space: Workspace, measure: str = "neyshabur", *names: str) -> dict[str, Any]:
    """For these augmentations, or for both."""
    fractions = sorted(set(space.settings(Invariance).fractions))
    keys = [RunKey(augmentation=a, fraction=f) for a in names or AUGMENTATIONS for f in fractions]
    return _curves(space, [RunKey(), *keys], measure)


def bartlett_sweep(space: Workspace) -> dict[str, Any]:
    return augmentation_sweep(space, "bartlett")


def two_architectures(space: Workspace) -> dict[str, Any]:
    curves = _curves(space, [key for kind in _KINDS for key in _extremes(space, kind)], "neyshabur")
    return curves | {"series": [_theorem(space, kind) for kind in _KINDS]}


def _extremes(space: Workspace, architecture: str) -> list[RunKey]:
    most = max(space.settings(Invariance).fractions)
    return [RunKey(architecture), *(RunKey(architecture, name, most) for name in AUGMENTATIONS)]


def _curves(
    space: Workspace, keys: Sequence[RunKey], measure: str, until: float | None = None
) -> dict[str, Any]:
    curves = space.map(lambda k: k._asdict() | {"epochs": run(space, k, until)["epochs"]}, keys)
    return with_complexities(space, {"measure": measure, "curves": curves})


def with_complexities(space: Workspace, result: dict[str, Any]) -> dict[str, Any]:
    """Each epoch gains `complexity`: the measure over the mean margin, if that is positive."""
    measure, margin = result["measure"], space.settings(Invariance).margin
    field = "margin" if margin == "signed" else margin
    curves = copy.deepcopy(result["curves"])
    for epoch in (epoch for curve in curves for epoch in curve["epochs"]):
        epoch["complexity"] = epoch[measure] / epoch[field] if epoch[field] > 0 else None
    return {"measure": measure, "margin": margin, "curves": curves}


def _theorem(space: Workspace, architecture: str = "convolutional") -> Series:
    """Theorem 1.3.1 or 1.3.6 as printed, with constant 1, at the last mean margin of the logits."""
    record, points = run(space, RunKey(architecture)), []
    last, margins = record["epochs"][-1], record["margins"]
    if last["margin"] > 0:
        constant = small_network(space.settings(Invariance).channels).thesis_constant()
        scale = record["input_norm"] / (last["margin"] * math.sqrt(len(margins)))
        loss = float(np.mean(margins <= last["margin"]))
        points = [point(loss, loss + scale * constant * last["neyshabur"], None)]
    return _series(architecture, "spectral", record, points)


def _twin(space: Workspace) -> Series:
    """The network without biases, on the control set: the only one that is i.i.d."""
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


def _series(architecture: str, method: str, record: dict[str, Any], points: list[Any]) -> Series:
    details = {"architecture": architecture, "test_error": record["epochs"][-1]["test_error"]}
    return {"dataset": "cifar10", "method": method, **details, "points": points}
