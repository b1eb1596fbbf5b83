"""This module runs two experiments that chapter 1 discusses but does not show."""

import functools
from typing import TypedDict

import numpy as np

from thesis_repro.ch1_spectral import deformations, runs
from thesis_repro.ch1_spectral.experiments import curves_for
from thesis_repro.ch1_spectral.runs import RunKey
from thesis_repro.ch1_spectral.settings import Invariance, RandomLabels, Scrambling
from thesis_repro.lab.problems import images_of, usable_size
from thesis_repro.lab.results import Result
from thesis_repro.lab.workspace import Workspace
from thesis_repro.store.cache import Values
from thesis_repro.store.hashing import digest_arrays
from thesis_repro.wording import argument

_SHIFTED_IMAGES = 4000


class ShiftTest(TypedDict):
    """A test gives the share of predictions that a shift changed, and the error after it."""

    shift: int
    changed: float
    error: float


def random_labels(space: Workspace) -> Result:
    """Return the convolutional network's curves on true labels and on each share of random ones."""
    settings = space.settings(RandomLabels)
    keys = [RunKey()]
    for fraction in sorted(set(settings.fractions)):
        keys.append(RunKey(augmentation="random_labels", fraction=fraction))
    _require_images(space, settings.size, "random_labels_size")
    changes = {"invariance_size": settings.size, "invariance_conv_epochs": settings.epochs}
    with space.varied(changes):
        return curves_for(space, keys)


def sources_of_invariance(space: Workspace) -> Result:
    """Return curves for a control set and a translated one, with and without scrambled pixels.

    Scrambling takes away what convolution and pooling know about translation, and leaves what
    the network can learn from translated copies. Each curve also says how the trained network
    fares on `shifted` images.
    """
    fraction = max(space.settings(Invariance).fractions)
    keys = []
    for architecture in ("convolutional", "scrambled"):
        keys += [RunKey(architecture), RunKey(architecture, "translated", fraction)]
    size = space.settings(Scrambling).size
    _require_images(space, size, "scrambling_size")
    with space.varied({"invariance_size": size}):
        result = curves_for(space, keys)
        tests = space.map(functools.partial(shifted_predictions, space), keys)
    for curve, rows in zip(result["curves"], tests, strict=True):
        curve["shifted"] = rows
    return result


def shifted_predictions(space: Workspace, key: RunKey) -> list[ShiftTest]:
    """Return the trained network's test at each largest shift, starting with none."""
    settings = space.settings(Invariance)
    shifts = sorted(set(space.settings(Scrambling).shifts))
    images = images_of(space, "cifar")
    weights = runs.run(space, key)["weights"]

    def compute() -> Values:
        model = runs.build_network(space, key, np.random.default_rng(0))
        model.set_weights(weights)
        logits = runs.compile_logits(model)

        def classes(x: np.ndarray) -> np.ndarray:
            return np.argmax(logits(runs.network_inputs(space, key, x)), axis=1)

        # Every network is tried on the same plain images and the same shifts.
        x, y = runs.make_split(space, RunKey(), "test", images.x_test, images.y_test)
        x, y = x[:_SHIFTED_IMAGES], y[:_SHIFTED_IMAGES]
        before = classes(x)
        rows = [ShiftTest(shift=0, changed=0.0, error=float(np.mean(before != y)))]
        for shift in shifts:
            rng = space.random("shifted predictions", shift)
            move = functools.partial(deformations.translate, reach=shift, fill=settings.fill)
            after = classes(np.array([move(image, rng) for image in x]))
            changed, error = float(np.mean(after != before)), float(np.mean(after != y))
            rows.append(ShiftTest(shift=shift, changed=changed, error=error))
        return {"rows": rows}

    recipe = [images.digest, key, digest_arrays(weights), settings.size, settings.fill, shifts]
    return space.cached("shifted_predictions", recipe, compute)["rows"]


def _require_images(space: Workspace, size: int, flag: str) -> None:
    """Refuse a size that CIFAR-10's splits cannot supply, under the flag that the user gave."""
    images = images_of(space, "cifar")
    available = min(len(images.y_train), len(images.y_test))
    usable_size(size, argument(flag), "cifar", images, available)
