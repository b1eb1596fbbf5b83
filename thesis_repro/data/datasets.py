"""Store the examples of a tf.data.Dataset, so that every pass sees the same ones."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from thesis_repro.data.examples import InputSpec, require_size
from thesis_repro.data.spool import Spool
from thesis_repro.errors import UserError, first_line


def read_dataset(
    dataset: tf.data.Dataset, specs: Sequence[InputSpec], source: str
) -> tuple[Any, np.ndarray]:
    """Return the inputs, in the data set's structure, and the labels. It may be batched or not."""
    elements = dataset.element_spec
    if not isinstance(elements, tuple) or len(elements) != 2:
        raise UserError(f"{source} must yield (inputs, label) pairs, with no sample weights.")
    if dataset.cardinality() == tf.data.INFINITE_CARDINALITY:
        raise UserError(
            f"{source} is infinite. Remove repeat(), because a repeated example is not a new one."
        )
    inputs, labels = elements
    first = inputs.get(specs[0].name) if specs and isinstance(inputs, Mapping) else None
    first = first or tf.nest.flatten(inputs)[0]
    require_size(max(0, int(dataset.cardinality())), 0, source)
    if not _is_batched(first.shape, labels.shape, specs):
        dataset = dataset.batch(256)
    flat = tf.nest.flatten(inputs)
    stores: list[Any] = [[] if spec.dtype == tf.string else Spool() for spec in flat]
    shapes: list[Any] = []
    found, count, values, checksum = [], 0, 0, 0
    try:
        for x, y in dataset.as_numpy_iterator():
            parts = tf.nest.flatten(x)
            shapes = shapes or [part.shape[1:] for part in parts]
            for store, shape, part in zip(stores, shapes, parts, strict=True):
                if part.shape[1:] != shape or (part.dtype == object) != isinstance(store, list):
                    raise UserError(f"{source} must yield numbers or text, padded to one shape.")
                store.append(part)
            found.append(y)
            count, values = count + len(y), values + sum(part.size for part in parts)
            require_size(count, values, source)
            checksum += _checksum([*parts, y])
        _require_same_again(dataset, checksum, source)
    except tf.errors.OpError as error:
        raise UserError(f"{source} cannot be read: {first_line(error)}") from error
    if not count:
        raise UserError(f"{source} is empty.")
    arrays = [np.concatenate(each) if isinstance(each, list) else each.array() for each in stores]
    return tf.nest.pack_sequence_as(inputs, arrays), np.concatenate(found)


def _require_same_again(dataset: tf.data.Dataset, checksum: int, source: str) -> None:
    """Refuse a data set that gives other examples when it is read again, in whatever order."""
    again = [_checksum(tf.nest.flatten(batch)) for batch in dataset.as_numpy_iterator()]
    # A generator that is used up gives nothing the second time, which shows no change.
    if again and sum(again) != checksum:
        raise UserError(
            f"{source} gives other examples each time that it is read, so training and test rows "
            "may mix. If you shuffle before take() or skip(), set "
            "reshuffle_each_iteration=False. Also leave out random augmentation and "
            "drop_remainder."
        )


def _checksum(batch: Sequence[np.ndarray]) -> int:
    """Return a sum of hashes, one for each example of a batch."""
    columns = [
        [tuple(row.flat) if part.dtype == object else row.tobytes() for row in part[:, None]]
        for part in batch
    ]
    return sum(map(hash, zip(*columns, strict=False)))


def read_inputs(dataset: tf.data.Dataset, specs: Sequence[InputSpec], source: str) -> Any:
    """Return the inputs of a data set that may have labels, or inputs alone."""
    elements = dataset.element_spec
    if isinstance(elements, tuple) and len(elements) == 2 != len(specs):
        return read_dataset(dataset, specs, source)[0]
    first = elements.get(specs[0].name) if isinstance(elements, Mapping) else None
    shape, wanted = (first or tf.nest.flatten(elements)[0]).shape, specs[0].shape
    # A table's column comes as single values, or as batches of them.
    if (not shape.rank or shape == (1,)) if wanted == (1,) else shape.rank == len(wanted):
        dataset = dataset.batch(256)

    def labelled(*parts: Any) -> tuple[Any, tf.Tensor]:
        blank = tf.zeros((tf.shape(tf.nest.flatten(parts)[0])[0], 1))
        return (parts if len(parts) > 1 else parts[0]), blank

    return read_dataset(dataset.map(labelled), specs, source)[0]


def _is_batched(inputs: tf.TensorShape, labels: tf.TensorShape, specs: Sequence[InputSpec]) -> bool:
    if labels.rank is None or inputs.rank is None:
        raise UserError("The data set's shapes are unknown. Set them with tf.ensure_shape.")
    if labels.rank != 1:
        return bool(labels.rank)
    # One axis of labels is either a batch or a one-hot row.
    if labels[0] is None or not (inputs.rank and inputs[0] == labels[0]):
        return labels[0] is None
    if not specs:
        raise UserError(
            f"The data set's inputs and labels both have {labels[0]} rows, so it is unclear "
            "whether it is batched. Batch it, without drop_remainder."
        )
    return inputs.rank > len(specs[0].shape) or specs[0].shape == (1,)
