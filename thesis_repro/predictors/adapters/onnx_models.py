"""The adapter for ONNX models, which ONNX Runtime runs."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from thesis_repro.data.cells import as_text
from thesis_repro.data.columns import column_names, listed
from thesis_repro.data.examples import InputSpec
from thesis_repro.data.labels import CLASSES
from thesis_repro.errors import UserError, quoted
from thesis_repro.other_libraries import is_instance
from thesis_repro.predictors.compared_inputs import is_several_inputs
from thesis_repro.predictors.model_files import onnx_session
from thesis_repro.predictors.model_outputs import ModelOutputs, read_decisions, read_with_logits
from thesis_repro.predictors.protocol import Adapted, Asked
from thesis_repro.predictors.reading_outputs import OutputReading, classes_among, read_outputs
from thesis_repro.predictors.running import (
    BATCH,
    HALF_PRECISION,
    SINGLE_PRECISION,
    outputs_of,
    row_count,
    rows_of,
)
from thesis_repro.predictors.taken_columns import (
    as_array,
    columns_named,
    numbers_in,
    taken_by_model,
)
from thesis_repro.wording import argument

_TYPES = {"float": "float32", "double": "float64"}  # NumPy's names, where ONNX has others
_VALUES_PER_BATCH = 200_000


def recognises(model: object) -> bool:
    """Tell whether this is a session of ONNX Runtime, or a model that could have one."""
    is_session = is_instance(model, "onnxruntime", "InferenceSession")
    return is_session or is_instance(model, "onnx", "ModelProto")


def input_specs(session: Any) -> list[InputSpec]:
    """Return the name, the shape and the type of each of a model's inputs."""
    specs = []
    for each in session.get_inputs():
        match = re.fullmatch(r"tensor\((\w+)\)", each.type)
        if not match:
            raise UserError(
                f"The model's input {quoted(each.name)} is a {each.type}, not a tensor."
            )
        shape = tuple(size if isinstance(size, int) else None for size in each.shape[1:])
        specs.append(InputSpec(each.name, shape, _TYPES.get(match[1], match[1])))
    return specs


def adapt(model: Any, holdout: Any, asked: Asked) -> Adapted:
    """Return the model's outputs on the test set as a predictor."""
    if is_instance(model, "onnx", "ModelProto"):
        model = onnx_session(model.SerializeToString(), "The ONNX model")
    x, y, *groups = holdout
    runner = _Runner(model)
    if _takes_named_columns(runner.specs, x):
        taken = taken_by_model(x, asked, names=[spec.name for spec in runner.specs])
    else:
        width = math.prod(size or 0 for size in runner.specs[0].shape)
        taken = taken_by_model(x, asked, width=width or None)
    is_half = any(spec.dtype == "float16" for spec in runner.specs)
    rounding = HALF_PRECISION if is_half else SINGLE_PRECISION
    first, *others = outputs_of(runner.predict, taken.inputs, len(y), asked.divide_by, rounding)
    if others and asked.loss.task == CLASSES and np.size(first) == len(y):
        classes = runner.classes or _classes_for(first, others[0], y, asked)
        reading: OutputReading = read_decisions(first, others[0], classes, asked)
    elif runner.is_classical:
        reading = read_outputs(first, y, asked)
    else:
        reading = read_with_logits(first, y, asked, is_network=True)
    return ModelOutputs("an ONNX model", reading, (taken, y, *groups), asked).adapted()


class _Runner:
    """A runner gives a session its inputs in batches, and gathers the outputs that are read.

    Attributes:
        specs: The model's inputs.
        classes: The classes by which its probabilities are keyed, once it has run, if they are.
        is_classical: Whether it was converted from scikit-learn or trees, and so gives no logits.
    """

    def __init__(self, session: Any) -> None:
        self._session = session
        self.specs = input_specs(session)
        self.classes: list[Any] = []
        self.is_classical = session.get_modelmeta().producer_name in ("skl2onnx", "OnnxMLTools")
        # A classifier's converter puts the label first and the probabilities second.
        first, *others = session.get_outputs()
        has_label = re.match(r"tensor\((u?int|string|bool)", first.type)
        has_scores = others and re.search("float|double", others[0].type)
        self._outputs = [first.name, others[0].name] if has_label and has_scores else [first.name]
        size = (session.get_inputs()[0].shape or [None])[0]
        self._fixed_batch = size if isinstance(size, int) and size > 0 else None

    def predict(self, x: Any) -> list[np.ndarray]:
        """Return the label and the scores, or else the first output, for all these rows."""
        count = row_count(x)
        values = sum(math.prod(size or BATCH for size in spec.shape) for spec in self.specs)
        size = self._fixed_batch or max(1, _VALUES_PER_BATCH // values)
        batches = []
        for start in range(0, count, size):
            rows = np.arange(start, min(start + size, count))
            # A model with a fixed batch gets its last one filled up with repeats.
            filled = np.resize(rows, self._fixed_batch or len(rows))
            outputs = self._session.run(self._outputs, self._feed(rows_of(x, filled)))
            batches.append([self._as_array(output)[: len(rows)] for output in outputs])
        return [np.concatenate(parts) for parts in zip(*batches, strict=True)]

    def _feed(self, x: Any) -> dict[str, np.ndarray]:
        names = [spec.name for spec in self.specs]
        if isinstance(x, Mapping) or _takes_named_columns(self.specs, x):
            keys = columns_named(x, names)
            if None in keys:
                raise UserError(
                    f"The data lacks the model's input {quoted(names[keys.index(None)])}: it has "
                    f"{listed([str(key) for key in x])}."
                )
            parts = [x[key] for key in keys]
        else:
            parts = list(x) if is_several_inputs(x) else [x]
        if len(parts) != len(names):
            raise UserError(f"The model needs a column or an array for each of {listed(names)}.")
        return {
            spec.name: _fitted(part, spec) for spec, part in zip(self.specs, parts, strict=True)
        }

    def _as_array(self, output: Any) -> np.ndarray:
        if isinstance(output, list) and isinstance(output[0], Mapping):
            self.classes = sorted(output[0])
            return np.array([[row[key] for key in self.classes] for row in output], np.float32)
        return np.asarray(output)


def _takes_named_columns(specs: Sequence[InputSpec], x: Any) -> bool:
    """Tell whether each input takes one column of a table, and not one input all of them."""
    if column_names(x) is None:
        return False
    is_one_column = specs[0].shape in ((), (1,)) and columns_named(x, [specs[0].name]) != [None]
    return len(specs) > 1 or is_one_column


def _fitted(part: Any, spec: InputSpec) -> np.ndarray:
    """Return one input with the type and the number of axes that the model declares."""
    if spec.is_text:
        array = as_text(part, "The held-out data")
    else:
        given = numbers_in(part) if isinstance(part, pd.Series) else as_array(part)
        with np.errstate(invalid="ignore", over="ignore"):
            array = given.astype(spec.dtype)
        if array.dtype.kind != "f" and np.any(array != given):
            raise UserError(
                f"The model's input {quoted(spec.name)} takes {spec.dtype}, which cannot hold "
                f"{given[array != given][0]}."
            )
    sizes = [size for size in spec.shape if size is not None]
    is_either_flat = array.ndim <= 2 or len(spec.shape) <= 1
    if is_either_flat and len(sizes) == len(spec.shape) and math.prod(sizes) == array[0:1].size:
        return array.reshape(len(array), *sizes)
    return array


def _classes_for(decided: np.ndarray, scores: np.ndarray, y: Any, asked: Asked) -> Sequence[Any]:
    """Return the classes of scores that have no keys. A converter keeps them in sorted order."""
    count = max(2, scores[0:1].size)
    numbers = [str(number) for number in range(count)]
    seen = classes_among(decided, y)
    if len(seen) == count:
        return seen
    if decided.dtype.kind in "biu" and np.isin(decided, range(count)).all():
        return numbers
    if asked.classes is None or len(asked.classes) != count:
        raise UserError(
            f"The model has {count} classes, and the test set shows {listed(seen)}. List them in "
            f"the model's order with {argument('classes')}."
        )
    return asked.classes
