"""Prepare the model that `train` starts from: the user's own, or one that is built for the data."""

import dataclasses
import math
import os
from collections.abc import Sequence
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from thesis_repro.certification import assumptions
from thesis_repro.certification.learners.options import TrainingOptions
from thesis_repro.data.arguments import Intake, prefix_rows, prefix_split
from thesis_repro.data.cells import as_text, number_in
from thesis_repro.data.columns import columns_of
from thesis_repro.data.datasets import read_dataset
from thesis_repro.data.examples import Examples, InputSpec
from thesis_repro.data.groups import GroupNumbers, set_apart
from thesis_repro.data.input_format import InputFormat
from thesis_repro.data.kinds.column import ARRAY
from thesis_repro.data.kinds.layout import TableLayout
from thesis_repro.data.kinds.planning import TableOptions, layout_from_prefix
from thesis_repro.data.labels import CLASSES, dense, outputs_for
from thesis_repro.data.model_inputs import is_table
from thesis_repro.data.origin import origin_of
from thesis_repro.data.totals import require_no_totals
from thesis_repro.errors import UserError
from thesis_repro.metrics.loss import Loss
from thesis_repro.networks.backbone import Backbone
from thesis_repro.networks.building.blend.network import blank_blend, suits_blend
from thesis_repro.networks.building.default_network import (
    default_network,
    linear_network,
    shallow_network,
)
from thesis_repro.networks.building.imputation import with_gaps_filled
from thesis_repro.predictors.keras_model import KerasPredictor
from thesis_repro.wording import argument

_SOURCE = "The data"
_RARE_CLASS = (
    "The list of classes was known before the data was seen. That matters here because the rows "
    "that the model learnt from lack one of the classes."
)
_EPOCHS, _LEAST_STEPS, _MOST_STEPS = 20, 300, 20_000


class Built(NamedTuple):
    """This is a network that was built for some data, with all that its building settled."""

    model: keras.Model
    data: tuple[Any, Any]  # x and y, since a tf.data.Dataset is read only once
    classes: Sequence[Any] | None
    options: TrainingOptions  # with the size of the prefix, and the epochs that suit the network
    assumptions: list[str]
    layout: TableLayout | None = None  # how the network reads a table
    is_blend: bool = False


class _PlannedNetwork(NamedTuple):
    specs: list[InputSpec]
    loss: Loss
    classes: int


def runnable(classifier: KerasPredictor) -> KerasPredictor:
    """Return a predictor that can run, by giving each layer without a vocabulary a blank one."""
    if classifier.flaw or not classifier.graph.vocabularies:
        return classifier
    return KerasPredictor(classifier.model, loss=classifier.loss)


def ready_for(classifier: KerasPredictor, prefix: Examples) -> KerasPredictor:
    """Return the model, behind layers that fill gaps if the prefix has any.

    Whether to fill gaps is a choice too, so only the prefix may decide it.
    """
    if not prefix.has_gap.any():
        return classifier
    return KerasPredictor(
        with_gaps_filled(classifier.model, classifier.specs), loss=classifier.loss
    )


def backbone_named(source: Any, size: int | None, model: Any, divide_by: float) -> Backbone | None:
    """Return the backbone that the arguments name, if any, or refuse arguments that clash."""
    if source is None and size is not None:
        raise UserError(f"{argument('backbone_size')} needs {argument('backbone')}.")
    if source is not None and model is not None:
        raise UserError(
            f"Give {argument('backbone')} or {argument('model')}, but not both. To use a backbone "
            "in a model of your own, add a thesis_repro.Backbone layer to it."
        )
    if source is not None and divide_by != 1:
        raise UserError(
            f"{argument('backbone')} scales the pixels itself, so leave out "
            f"{argument('divide_by')}."
        )
    return None if source is None else Backbone(os.fspath(source), size)


def build(
    x: Any,
    y: Any,
    groups: Any,
    classes: Any,
    loss: Loss,
    options: TrainingOptions,
    seed: int,
    backbone: Backbone | None,
    table_options: TableOptions,
) -> Built:
    """Build a network for the data.

    The prefix alone decides what each column is, and every size but the number of classes.
    """
    if isinstance(x, tf.data.Dataset) and y is None:
        x, y = read_dataset(x, [], _SOURCE)
    y = dense(y)
    if y is None or not np.ndim(y):
        raise UserError(f"{_SOURCE} must be arrays x and y, or a tf.data.Dataset of pairs alone.")
    inputs, labels = set_apart(x, groups, _SOURCE)
    require_no_totals([y, *(columns_of(inputs, _SOURCE) or {}).values()], origin_of(x, _SOURCE))
    if backbone and not backbone.is_text:
        _require_pixels(inputs)
    if backbone and not options.has_prefix:
        outputs, classes = outputs_for(y, loss.task, classes, np.arange(0))
        model = linear_network(backbone, _only_spec(inputs, backbone), outputs, is_table(inputs))
        assumed = [assumptions.KNOWN_CLASSES] if loss.task == CLASSES else []
        return Built(model, (x, y), classes, options, assumed)
    units = np.arange(len(y)) if labels is None else GroupNumbers()(labels, len(y), _SOURCE)
    count = len(np.unique(units))
    options = options.with_a_prefix(count)
    size = options.prefix_size(count)
    rows, has_tokenizer = prefix_rows(units, size, seed), bool(backbone and backbone.is_text)
    outputs, classes = outputs_for(y, loss.task, classes, rows)
    layout = layout_from_prefix(inputs, rows, table_options, _SOURCE, has_tokenizer)
    plan = _PlannedNetwork(_specs(inputs, layout, rows), loss, outputs)
    intake = Intake(plan, classes, like=InputFormat(table=layout), options=table_options)
    prefix = prefix_split(intake.examples(x, y, _SOURCE, groups), size, seed)[0]
    lacks_class = loss.task == CLASSES and len(np.unique(prefix.labels())) < outputs
    assumed = [_RARE_CLASS] if lacks_class else []
    if options.prior_kind != "prefix":
        # A posterior and DP-SGD pay for every weight, so they get only one layer to learn.
        make = default_network if options.prior_kind == "picked" else shallow_network
        model = make(prefix, outputs, loss, is_table(inputs), backbone)
        return Built(model, (x, y), classes, options, assumed, layout)
    if not backbone and suits_blend(prefix, outputs):
        model = blank_blend(prefix, outputs, loss, is_table(inputs))
        return Built(model, (x, y), classes, options, assumed, layout, is_blend=True)
    steps = math.ceil(len(prefix) / 64)
    epochs = math.ceil(np.clip(_EPOCHS * steps, _LEAST_STEPS, _MOST_STEPS) / steps)
    model = default_network(prefix, outputs, loss, is_table(inputs), backbone)
    options = dataclasses.replace(options, epochs=options.epochs or epochs)
    return Built(model, (x, y), classes, options, assumed, layout)


def _arrays(x: Any) -> dict[str, np.ndarray]:
    columns = columns_of(x, _SOURCE) or {"x": x}
    return {name: np.asarray(part) for name, part in columns.items()}


def _require_pixels(x: Any) -> None:
    for images in (array[:100] for array in _arrays(x).values() if array.ndim > 2):
        if images.dtype.kind == "f" and images.size and (images.min() < 0 or images.max() <= 1):
            raise UserError(
                f"{argument('backbone')} scales the pixels itself. Give them from 0 to 255."
            )


def _only_spec(x: Any, backbone: Backbone) -> InputSpec:
    (name, array), *others = _arrays(x).items()
    if others:
        raise UserError(
            f"The columns beside {argument('backbone')}'s need a prefix to set their scales. Give "
            f"{argument('prefix_fraction')}, or use {argument('prior_kind', 'prefix')}."
        )
    return InputSpec(name, array.shape[1:] or (1,), "string" if backbone.is_text else "float32")


def _specs(x: Any, layout: TableLayout | None, prefix: np.ndarray) -> list[InputSpec]:
    """Describe the inputs of a network that takes what the layout makes, or else a plain array."""
    if layout is None:
        return [_array_spec("x", x, prefix)]
    columns, specs = {column.name: column for column in layout.used}, []
    for name, taken in layout.inputs.items():
        first = columns[taken[0]]
        if first.kind == ARRAY:
            specs.append(_array_spec(name, _arrays(x)[name], prefix))
        else:
            width = sum(columns[each].width for each in taken)
            specs.append(InputSpec(name, (width,), "string" if first.gives_text else "float32"))
    return specs


def _array_spec(name: str, values: Any, prefix: np.ndarray) -> InputSpec:
    """Describe an array. An array of objects holds numbers if its prefix does."""
    array = np.asarray(values)
    if len(array) <= prefix.max():
        raise UserError(f"{_SOURCE} has fewer inputs than labels. Give one input for each label.")
    is_text = array.dtype.kind not in "biuf"
    if is_text:
        is_text = None in map(number_in, set(as_text(array[prefix], _SOURCE).flat))
    return InputSpec(name, array.shape[1:] or (1,), "string" if is_text else "float32")
