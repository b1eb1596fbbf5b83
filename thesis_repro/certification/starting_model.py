"""The model that `train` starts from: the user's, made ready for its data, or a new one."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import keras
import numpy as np
import pandas as pd
import tensorflow as tf

from thesis_repro.certification.intake import Intake, prefix_rows, prefix_split
from thesis_repro.certification.settings import TrainingOptions
from thesis_repro.data.cells import as_text, number_in
from thesis_repro.data.columns import by_input
from thesis_repro.data.datasets import read_dataset
from thesis_repro.data.examples import Examples, InputSpec, is_table
from thesis_repro.data.groups import GroupNumbers, set_apart
from thesis_repro.data.labels import CLASSES, outputs_for
from thesis_repro.errors import UserError
from thesis_repro.networks.classifier import Classifier
from thesis_repro.networks.gaps import with_gaps_filled
from thesis_repro.networks.losses import Loss
from thesis_repro.networks.plain import plain_network

_SOURCE = "The data"
_RARE_CLASS = "The list of classes counts as known beforehand: the prefix lacks one of them."
_EPOCHS, _LEAST_STEPS, _MOST_STEPS = 20, 300, 20_000


class Built(NamedTuple):
    model: keras.Model
    data: tuple[Any, Any]  # x and y, since a tf.data.Dataset is read only once
    classes: Sequence[Any] | None
    epochs: int
    assumptions: list[str]


class _Plan(NamedTuple):
    specs: list[InputSpec]
    loss: Loss
    classes: int


def runnable(classifier: Classifier) -> Classifier:
    """A layer without a vocabulary cannot run, but its copy has a blank one."""
    if classifier.flaw or not classifier.graph.vocabularies:
        return classifier
    return Classifier(classifier.model, loss=classifier.loss)


def ready_for(classifier: Classifier, prefix: Examples) -> Classifier:
    """Whether it fills gaps is a choice too, so only the prefix decides."""
    if not prefix.has_gap.any():
        return classifier
    return Classifier(with_gaps_filled(classifier.model, classifier.specs), loss=classifier.loss)


def build(
    x: Any, y: Any, groups: Any, classes: Any, loss: Loss, options: TrainingOptions, seed: int
) -> Built:
    """The prefix alone decides what each column is, and every size but the number of classes."""
    if options.prior_kind != "prefix":
        raise UserError(f"--prior_kind={options.prior_kind} needs --model: it has no prefix.")
    if isinstance(x, tf.data.Dataset) and y is None:
        x, y = read_dataset(x, [], _SOURCE)
    if y is None or not np.ndim(y):
        raise UserError(f"{_SOURCE} must be arrays x and y, or a tf.data.Dataset of pairs alone.")
    inputs, labels = set_apart(x, groups, _SOURCE)
    units = np.arange(len(y)) if labels is None else GroupNumbers()(labels, len(y), _SOURCE)
    size = options.prefix_size(len(np.unique(units)))
    outputs, classes = outputs_for(y, loss.task, classes)
    plan = _Plan(_specs(inputs, prefix_rows(units, size, seed)), loss, outputs)
    prefix = prefix_split(Intake(plan, classes).examples(x, y, _SOURCE, groups), size, seed)[0]
    lacks_class = loss.task == CLASSES and len(np.unique(prefix.labels())) < outputs
    steps = math.ceil(len(prefix) / 64)
    epochs = math.ceil(np.clip(_EPOCHS * steps, _LEAST_STEPS, _MOST_STEPS) / steps)
    model = plain_network(prefix, outputs, loss, by_name=is_table(inputs))
    return Built(model, (x, y), classes, epochs, [_RARE_CLASS] * lacks_class)


def _specs(x: Any, prefix: np.ndarray) -> list[InputSpec]:
    parts = by_input(x, _SOURCE) if isinstance(x, pd.DataFrame) else x
    found = []
    for name, part in (parts if isinstance(parts, Mapping) else {"x": x}).items():
        array = np.asarray(part)
        if len(array) <= prefix.max():
            raise UserError(f"{_SOURCE} has fewer inputs than labels.")
        is_text = array.dtype.kind not in "biuf"
        if is_text:
            # A stray word outside the prefix leaves a file's decimal commas unread.
            cells = {cell.replace(",", ".") for cell in as_text(array[prefix], _SOURCE).flat}
            is_text = None in map(number_in, cells)
        found.append(InputSpec(name, array.shape[1:] or (1,), "string" if is_text else "float32"))
    return found
