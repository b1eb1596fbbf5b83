"""What a result records beside its ledgers."""

from collections.abc import Iterable

import numpy as np

import thesis_repro
from thesis_repro.certification.delta_plan import DeltaPlan
from thesis_repro.data.duplicates import Sample
from thesis_repro.data.examples import Examples
from thesis_repro.data.input_format import InputFormat
from thesis_repro.data.labels import CLASSES
from thesis_repro.predictors.protocol import Predictor
from thesis_repro.startup import arithmetic
from thesis_repro.store.files import Document

_WEIGHED_LABELS = 20_000


def details_of(
    predictor: Predictor,
    examples: Examples,
    plan: DeltaPlan,
    input_format: InputFormat,
    samples: Iterable[Sample] = (),
) -> Document:
    """Return the fields that describe the predictor and its data. Bounds are on the `samples`."""
    class_shares = []
    if predictor.loss.task == CLASSES:
        counts = np.bincount(examples.labels(), minlength=predictor.classes)
        class_shares = (counts / len(examples)).tolist()
    # A constant guess must not beat this by the luck of one sample.
    chance = min(
        predictor.loss.of_guessing(_labels_as_weighed(each), predictor.classes)
        for each in (examples, *(sample.examples for sample in samples))
    )
    return {
        "seed": plan.seed,
        "names": {"model": predictor.name},
        "training_data": True,
        "per_class": plan.classes > 0,
        "class_shares": class_shares,
        "examples": len(examples),
        **input_format.to_dict(),
        "chance": chance,
        "hashes": {"data": examples.digest, **predictor.hashes},
        "input_shapes": examples.shapes,
        "signature": predictor.signature(examples.shapes),
        "screened": [],
    }


def versions(*, with_keras: bool) -> Document:
    """Return our version and, if a Keras network was run, all else that affects its rounding."""
    found: Document = {"thesis_repro": thesis_repro.__version__}
    if with_keras:
        import keras

        found |= {"keras": keras.__version__, "arithmetic": [arithmetic()]}
    return found


def _labels_as_weighed(examples: Examples) -> np.ndarray:
    """Return labels in the proportions of a bound, in which each group counts once."""
    if examples.groups is None:
        return examples.labels()
    order = np.argsort(examples.label_codes, kind="stable")
    ends = np.cumsum(1 / np.bincount(examples.units)[examples.units][order])
    marks = (np.arange(_WEIGHED_LABELS) + 0.5) / _WEIGHED_LABELS * ends[-1]
    return examples.labels(order[np.searchsorted(ends, marks)])
