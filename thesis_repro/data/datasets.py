"""Reads a tf.data.Dataset once, so that every pass sees the same examples."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from thesis_repro.data.examples import InputSpec, require_size
from thesis_repro.errors import UserError, first_line


def read_dataset(
    dataset: tf.data.Dataset, specs: Sequence[InputSpec], source: str
) -> tuple[Any, np.ndarray]:
    """The inputs, in the data set's structure, and the labels. It may be batched or not."""
    elements = dataset.element_spec
    if not isinstance(elements, tuple) or len(elements) != 2:
        raise UserError(f"{source} must yield (inputs, label) pairs, with no sample weights.")
    if dataset.cardinality() == tf.data.INFINITE_CARDINALITY:
        raise UserError(f"{source} is infinite. Remove repeat(): a copy is not a new example.")
    inputs, labels = elements
    first = inputs.get(specs[0].name) if isinstance(inputs, Mapping) else None
    first = first or tf.nest.flatten(inputs)[0]
    require_size(max(0, int(dataset.cardinality())), 0, source)
    if not _is_batched(first.shape, labels.shape, specs[0]):
        dataset = dataset.batch(256)
    # A bytearray grows in place, where joining arrays would need the memory twice.
    stores: list[bytearray] = [bytearray() for _ in tf.nest.flatten(inputs)]
    rows: list[np.ndarray] = []
    found, count, values = [], 0, 0
    try:
        for x, y in dataset.as_numpy_iterator():
            parts = tf.nest.flatten(x)
            rows = rows or [part[:0] for part in parts]
            for store, row, part in zip(stores, rows, parts, strict=True):
                if part.shape[1:] != row.shape[1:] or part.dtype.kind == "O":
                    raise UserError(f"{source} must yield numbers, padded to one shape.")
                store.extend(np.ascontiguousarray(part).data.cast("B"))
            found.append(y)
            count, values = count + len(y), values + sum(part.size for part in parts)
            require_size(count, values, source)
    except tf.errors.OpError as error:
        raise UserError(f"{source} cannot be read: {first_line(error)}") from error
    if not count:
        raise UserError(f"{source} is empty.")
    arrays = [
        np.frombuffer(store, row.dtype).reshape(-1, *row.shape[1:])
        for store, row in zip(stores, rows, strict=True)
    ]
    return tf.nest.pack_sequence_as(inputs, arrays), np.concatenate(found)


def read_inputs(dataset: tf.data.Dataset, specs: Sequence[InputSpec], source: str) -> Any:
    """From a data set that may have labels, or inputs alone."""
    elements = dataset.element_spec
    if isinstance(elements, tuple) and len(elements) == 2 != len(specs):
        return read_dataset(dataset, specs, source)[0]
    first = elements.get(specs[0].name) if isinstance(elements, Mapping) else None
    if (first or tf.nest.flatten(elements)[0]).shape.rank == len(specs[0].shape):
        dataset = dataset.batch(256)

    def labelled(*parts: Any) -> tuple[Any, tf.Tensor]:
        blank = tf.zeros((tf.shape(tf.nest.flatten(parts)[0])[0], 1))
        return (parts if len(parts) > 1 else parts[0]), blank

    return read_dataset(dataset.map(labelled), specs, source)[0]


def _is_batched(inputs: tf.TensorShape, labels: tf.TensorShape, spec: InputSpec) -> bool:
    if labels.rank is None or inputs.rank is None:
        raise UserError("The data set's shapes are unknown. Set them with tf.ensure_shape.")
    if labels.rank != 1:
        return bool(labels.rank)
    # One axis of labels is either a batch or a one-hot row.
    return labels[0] is None or (inputs.rank > len(spec.shape) and inputs[0] == labels[0])
