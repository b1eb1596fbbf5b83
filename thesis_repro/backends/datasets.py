"""Let the other process read a tf.data.Dataset, as often as it likes, while that stays here."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    import tensorflow as tf

_ROWS_PER_BATCH = 256
_BATCHES_PER_MESSAGE = 16


class Reader:
    """A reader stays beside a data set, and hands over its elements a few at a time."""

    def __init__(self, dataset: tf.data.Dataset) -> None:
        self._dataset = dataset
        self._elements: Iterator[Any] = iter(())

    def some_elements(self, is_first: bool) -> list[Any]:
        """Return the next elements, or none at the end. With `is_first`, a new reading begins."""
        if is_first:
            self._elements = self._dataset.as_numpy_iterator()
        return list(itertools.islice(self._elements, _BATCHES_PER_MESSAGE))


class Parcel(NamedTuple):
    """A parcel has all that makes a data set with the same elements in the other process."""

    reader: Reader
    element_spec: Any
    cardinality: int
    was_batched_here: bool


def pack(dataset: tf.data.Dataset) -> Parcel:
    """Return the parcel for a data set. Single examples travel in batches, which is far faster."""
    import tensorflow as tf

    specs = tf.nest.flatten(dataset.element_spec)
    has_one_shape = all(spec.shape.is_fully_defined() for spec in specs)
    has_single_labels = any(spec.shape.rank == 0 for spec in specs)
    is_batched_here = has_one_shape and has_single_labels
    sent = dataset.batch(_ROWS_PER_BATCH) if is_batched_here else dataset
    return Parcel(Reader(sent), sent.element_spec, int(dataset.cardinality()), is_batched_here)


def unpack(parcel: Parcel) -> tf.data.Dataset:
    """Return a data set that reads the other process's anew each time, as the checks need."""
    import tensorflow as tf

    some_elements = parcel.reader.some_elements

    def elements() -> Iterator[Any]:
        some = some_elements(True)
        while some:
            yield from some
            some = some_elements(False)

    dataset = tf.data.Dataset.from_generator(elements, output_signature=parcel.element_spec)
    if parcel.was_batched_here:
        dataset = dataset.unbatch()
    if parcel.cardinality != tf.data.UNKNOWN_CARDINALITY:
        dataset = dataset.apply(tf.data.experimental.assert_cardinality(parcel.cardinality))
    # A thread that read ahead could speak on the channel after the call has ended.
    options = tf.data.Options()
    options.autotune.enabled = False
    options.experimental_optimization.inject_prefetch = False
    return dataset.with_options(options)
