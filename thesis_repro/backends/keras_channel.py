"""Say how models, tensors, data sets and results pass between two backends of Keras."""

import inspect
import io
from typing import Any

import numpy as np

from thesis_repro.backends import datasets, models
from thesis_repro.backends.channel import Channel, Remote
from thesis_repro.other_libraries import is_dataset, is_instance, without_tensors

# The classes in these packages are plain data, and need no TensorFlow.
_COPIED = ("thesis_repro.backends.", "thesis_repro.bounds.", "thesis_repro.data.")


class KerasChannel(Channel):
    """This channel rebuilds each Keras model at the other end, and keeps results in the child."""

    def __init__(
        self, incoming: io.BufferedReader, outgoing: io.BufferedWriter, *, is_child: bool
    ) -> None:
        super().__init__(incoming, outgoing)
        self._is_child = is_child
        # The user's classes and functions, under the ids that they have in the parent. They return
        # by id, since unpickling one of them there would overwrite the user's own.
        self._lent: dict[int, object] = {}
        self._borrowed: dict[int, tuple[int, object]] = {}  # by the id that each has here

    def stays(self, value: object) -> bool:
        """Tell whether a value stays: a reader, a runner, or a child's result with its methods."""
        if inspect.ismethod(value):
            return self.stays(value.__self__)
        if isinstance(value, models.Runner | datasets.Reader):
            return True
        if not self._is_child or isinstance(value, tuple | BaseException | Remote):
            return False
        module = str(type(value).__module__)
        return module.startswith("thesis_repro.") and not module.startswith(_COPIED)

    def stand_in_for(self, value: object) -> tuple[Any, ...] | None:
        """Return what is sent in place of a value, or None if the value itself is pickled."""
        if id(value) in self._borrowed:
            return "code", self._borrowed[id(value)][0]
        if is_instance(value, "keras", "Model"):
            parcel = models.pack(value)
            lent = {} if self._is_child else {id(each): each for each in parcel.code.values()}
            self._lent |= lent
            return "model", parcel, lent
        if is_dataset(value):
            return "dataset", datasets.pack(value)
        if is_instance(value, "torch", "Tensor") or is_instance(value, "jax", "Array"):
            return "array", np.asarray(without_tensors(value))
        return super().stand_in_for(value)

    def value_of(self, stand_in: tuple[Any, ...]) -> object:
        """Return the value for what the other end's `stand_in_for` has sent."""
        match stand_in:
            case "code", parents_id:
                return self._lent[parents_id]
            case "model", parcel, lent:
                self._borrowed |= {id(each): (number, each) for number, each in lent.items()}
                return models.unpack(parcel)
            case "dataset", parcel:
                return datasets.unpack(parcel)
            case "array", array:
                return array
        return super().value_of(stand_in)
