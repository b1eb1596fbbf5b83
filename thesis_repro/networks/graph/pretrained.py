"""The large, frozen start of a model, whose outputs are computed once and kept on disk."""

import functools
import json
import math
import re
import sys
from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from thesis_repro.data.examples import Examples
from thesis_repro.errors import UserError
from thesis_repro.networks import compat
from thesis_repro.networks.backbone import Backbone
from thesis_repro.networks.graph import model_graph, vocabularies
from thesis_repro.networks.graph.purity import close
from thesis_repro.store.features import FeatureTable
from thesis_repro.store.hashing import digest_arrays, digest_json

# A frozen start with fewer weights is quicker to run again than to read from disk.
LEAST_CACHED_WEIGHTS = 500_000
_MOST_FEATURES = 10_000
_LIBRARIES = re.compile(r"(tf_)?keras(_hub)?\.|tensorflow\.|thesis_repro\.")
_NEVER_RANDOM = (keras.layers.Resizing, keras.layers.CenterCrop, keras.layers.Rescaling)
_FUNCTIONS = ("activation", "recurrent_activation", "function")
_SPOT_CHECKS = 3
_PLAIN = (bool, int, float, str, slice, type(None), type(...))


def backbones_in(steps: model_graph.Graph) -> list[Backbone]:
    return [layer for layer in steps.layers if type(layer) is Backbone]


def needs_antialiasing(model: Any) -> bool:
    """Return whether a model is or holds a backbone for which image files are shrunk smoothly."""
    return any(
        type(part) is Backbone and part.needs_antialiasing for part in compat.parts_of(model)
    )


def backbone_hashes(steps: model_graph.Graph, frozen: Sequence[Any] = ()) -> dict[str, str]:
    """For a ledger: its backbones, and the `frozen` layers that are taken on trust like one."""
    found = [layer.sha256 for layer in backbones_in(steps)]
    if frozen:
        found.append(digest_arrays(a for layer in frozen for a in model_graph.weights_of(layer)))
    return {"backbone": digest_json(found) if found[1:] else found[0]} if found else {}


def changes_in_training(layer: Any) -> bool:
    """A frozen layer stays in inference mode, so that a frozen front needs to run only once."""
    if not isinstance(layer, keras.layers.Layer) or not layer.trainable:
        return False
    is_random = compat.takes_training(layer) and type(layer) not in _NEVER_RANDOM
    return bool(layer.trainable_weights) or is_random


def layers_after_backbone(steps: model_graph.Graph) -> list[Any]:
    """Those at which the frozen start ends, in training and in inference alike."""
    found = []
    deep: set[model_graph.Slot] = set()
    for step in steps.steps:
        layer, is_deep = step.layer, not deep.isdisjoint(step.inputs)
        has_weights = bool(getattr(layer, "weights", None))
        if is_deep or has_weights or type(layer) is Backbone:
            deep.update(step.outputs)
        learns = (has_weights and layer.trainable) or vocabularies.has_vocabulary(layer)
        if learns or (is_deep and changes_in_training(layer)):
            found.append(layer)
    return found


def is_worth_keeping(steps: Sequence[model_graph.Step], outputs: Sequence[tf.Tensor]) -> bool:
    """Not with code of the user's own, which may change while its config stays the same."""
    layers = [step.layer for step in steps]
    costly = (x for x in layers if not isinstance(x, keras.layers.Embedding))
    size = sum(math.prod(w.shape) for x in costly for w in getattr(x, "weights", []))
    if size < LEAST_CACHED_WEIGHTS and not any(type(layer) is Backbone for layer in layers):
        return False
    parts = [part for layer in layers for part in compat.parts_of(layer)]
    held = (getattr(x, name, None) for x in parts for name in _FUNCTIONS)
    code = [*map(type, parts), *filter(callable, held)]
    return (
        all(_LIBRARIES.match(getattr(each, "__module__", "")) for each in code)
        and not any(map(vocabularies.has_vocabulary, parts))
        and all(output.dtype == tf.float32 for output in outputs)
        and 0 < sum(math.prod(output.shape[1:]) for output in outputs) <= _MOST_FEATURES
    )


class CachedBackbone:
    def __init__(
        self,
        inputs: Sequence[model_graph.Slot],
        steps: Sequence[model_graph.Step],
        outputs: model_graph.Values,
    ) -> None:
        """`outputs` has an example of each tensor that the steps hand on."""
        self.steps, self._inputs = steps, inputs
        self._shapes = {slot: tuple(value.shape)[1:] for slot, value in outputs.items()}
        self._is_checked = False
        self._compiled = tf.function(self._rows, reduce_retracing=True)

    def values(self, examples: Examples) -> model_graph.Values:
        table = FeatureTable(digest_json([self._digest, [spec[1:] for spec in examples.specs]]))
        names = [each.tobytes() for each in examples.fingerprints]
        known = table.find(names)
        if known and not self._is_checked:
            self._check(
                table, examples, {r: known[name] for r, name in enumerate(names) if name in known}
            )
        if missing := [row for row, name in enumerate(names) if name not in known]:
            rows = self._compiled([*map(tf.constant, examples.inputs(np.array(missing)))])
            pairs = zip(missing, np.asarray(rows, "<f4"), strict=True)
            table.add({names[row]: features.tobytes() for row, features in pairs})
            known = table.find(names)
        flat = np.frombuffer(b"".join(map(known.__getitem__, names)), "<f4").reshape(len(names), -1)
        parts = tf.split(flat, [*map(math.prod, self._shapes.values())], axis=1)
        shaped = zip(self._shapes.items(), parts, strict=True)
        return {slot: tf.reshape(part, (-1, *shape)) for (slot, shape), part in shaped}

    def _check(self, table: FeatureTable, examples: Examples, known: dict[int, bytes]) -> None:
        """In case the key has missed something that decides the outputs."""
        rows = np.array([*known][:_SPOT_CHECKS])
        kept = np.array([np.frombuffer(known[row], "<f4") for row in rows])
        live = np.asarray(self._rows([*map(tf.constant, examples.inputs(rows))]))
        if kept.shape != live.shape or not close(kept, live):
            raise UserError(f"The features in {table.path} are not this model's. Delete that file.")
        self._is_checked = True

    def _rows(self, inputs: list[tf.Tensor]) -> tf.Tensor:
        values = model_graph.run(self.steps, dict(zip(self._inputs, inputs, strict=True)))
        parts = (tf.reshape(values[slot], (-1, math.prod(s))) for slot, s in self._shapes.items())
        return tf.concat([*parts], axis=1)

    @functools.cached_property
    def _digest(self) -> str:
        """Of all that decides the outputs: code, settings, wiring and weights."""
        slots = [*self._inputs, *(slot for step in self.steps for slot in step.outputs)]
        numbers = {slot: number for number, slot in enumerate(slots)}

        def plain(value: Any) -> Any:
            if isinstance(value, model_graph.Slot):
                return {"slot": numbers[value]}
            array = None if isinstance(value, _PLAIN) else np.asarray(value)
            return repr(value) if array is None or array.dtype == object else digest_arrays([array])

        described = [
            (type(step.layer).__name__, _settings(step.layer), step.arguments)
            for step in self.steps
        ]
        weights = digest_arrays(
            a for step in self.steps for a in model_graph.weights_of(step.layer)
        )
        libraries = "thesis_repro", "keras", "keras_hub", "tensorflow"
        uses_hub = any(
            "keras_hub" in type(s.layer).__module__ or type(s.layer) is Backbone for s in self.steps
        )
        versions = [
            sys.modules[name].__version__ for name in libraries if uses_hub or name != "keras_hub"
        ]
        wiring = json.dumps([described, [*self._shapes]], default=plain)
        return digest_json([versions, wiring, weights])


def _settings(layer: Any) -> dict[str, Any]:
    """Without what differs between two copies, and cannot change a prediction."""
    unused = re.compile(r"name|seed|.*_initializer")
    return {k: value for k, value in layer.get_config().items() if not unused.fullmatch(k)}
