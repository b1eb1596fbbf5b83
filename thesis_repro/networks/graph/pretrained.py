"""The large, frozen start of a model, whose outputs are computed once and kept on disk."""

import functools
import json
import math
import re
import sys
from collections.abc import Sequence

import keras
import numpy as np
import tensorflow as tf

from thesis_repro.data.examples import Examples
from thesis_repro.errors import UserError
from thesis_repro.networks import compat
from thesis_repro.networks.backbone import Backbone
from thesis_repro.networks.compat import Config, Layer
from thesis_repro.networks.graph import model_graph, vocabularies
from thesis_repro.networks.graph.purity import close
from thesis_repro.store.features import FeatureTable
from thesis_repro.store.hashing import digest_arrays, digest_json

# A frozen start with fewer weights is quicker to run again than to read from disk.
LEAST_CACHED_WEIGHTS = 500_000
_MOST_FEATURES = 10_000
_NEVER_RANDOM = (keras.layers.Resizing, keras.layers.CenterCrop, keras.layers.Rescaling)
_SPOT_CHECKS = 3
_PLAIN = (bool, int, float, str, slice, type(None), type(...))


def backbones_in(steps: model_graph.Graph) -> list[Backbone]:
    """Return the model's `Backbone` layers."""
    return [layer for layer in steps.layers if type(layer) is Backbone]


def needs_antialiasing(model: keras.Model) -> bool:
    """Return whether a model is or holds a backbone for which image files are shrunk smoothly."""
    return any(
        type(part) is Backbone and part.needs_antialiasing for part in compat.parts_of(model)
    )


def backbone_hashes(steps: model_graph.Graph, frozen: Sequence[Layer] = ()) -> dict[str, str]:
    """Return a ledger's hash of the backbones, and of `frozen` layers that are trusted like one."""
    found = [layer.sha256 for layer in backbones_in(steps)]
    if frozen:
        found.append(digest_arrays(a for layer in frozen for a in model_graph.weights_of(layer)))
    if not found:
        return {}
    return {"backbone": found[0] if len(found) == 1 else digest_json(found)}


def changes_in_training(layer: Layer) -> bool:
    """Return whether the layer learns or is random in training.

    A frozen layer stays in inference mode, so that a frozen front needs to run only once.
    """
    if not isinstance(layer, keras.layers.Layer) or not layer.trainable:
        return False
    is_random = compat.takes_training(layer) and type(layer) not in _NEVER_RANDOM
    return bool(layer.trainable_weights) or is_random


def layers_after_backbone(steps: model_graph.Graph) -> list[Layer]:
    """Return the layers at which the frozen start ends, in training and in inference alike."""
    found = []
    deep: set[model_graph.Slot] = set()
    for step in steps.steps:
        layer, is_deep = step.layer, not deep.isdisjoint(step.inputs)
        has_weights = bool(getattr(layer, "weights", None))
        if is_deep or has_weights or type(layer) is Backbone:
            deep.update(step.outputs)
        learns = (has_weights and layer.trainable) or vocabularies.has_vocabulary(layer)
        # A kernel head starts with such a layer, and must find the features that picking cached.
        centres = isinstance(layer, keras.layers.Normalization) and layer.trainable
        if learns or (is_deep and (centres or changes_in_training(layer))):
            found.append(layer)
    return found


def is_worth_keeping(steps: Sequence[model_graph.Step], outputs: Sequence[tf.Tensor]) -> bool:
    """Return whether these steps are costly, and their outputs small and safe to cache.

    They are not safe with code of the user's own, which may change while its config stays the same.
    """
    layers = [step.layer for step in steps]
    costly = (x for x in layers if not isinstance(x, keras.layers.Embedding))
    size = sum(math.prod(w.shape) for x in costly for w in getattr(x, "weights", []))
    if size < LEAST_CACHED_WEIGHTS and not any(type(layer) is Backbone for layer in layers):
        return False
    parts = [part for layer in layers for part in compat.parts_of(layer)]
    return (
        not model_graph.has_users_code(layers)
        and not any(map(vocabularies.has_vocabulary, parts))
        and all(output.dtype == tf.float32 for output in outputs)
        and 0 < sum(math.prod(output.shape[1:]) for output in outputs) <= _MOST_FEATURES
    )


class CachedBackbone:
    """Frozen steps whose outputs are looked up on disk, and computed only for new examples.

    `outputs` has an example of each tensor that the steps hand on.

    How a row is rounded can depend on its batch's size and on its position there. `by_position`
    makes both part of an example's name and always runs whole batches, so that the bits which come
    back do not depend on what the cache held before.
    """

    def __init__(
        self,
        inputs: Sequence[model_graph.Slot],
        steps: Sequence[model_graph.Step],
        outputs: model_graph.Values,
        by_position: bool = False,
    ) -> None:
        self.steps, self._inputs, self._by_position = steps, inputs, by_position
        self._shapes = {slot: tuple(value.shape)[1:] for slot, value in outputs.items()}
        self._is_checked = False
        self._compiled = tf.function(self._rows, reduce_retracing=True)

    def values(self, examples: Examples) -> model_graph.Values:
        """Return the tensors that the steps hand on for these examples."""
        table = FeatureTable(digest_json([self._digest, [spec[1:] for spec in examples.specs]]))
        names = [each.tobytes() for each in examples.fingerprints]
        if self._by_position:
            names = [name + f"{row}/{len(names)}".encode() for row, name in enumerate(names)]
        known = table.find(names)
        if known and not self._is_checked:
            by_row = {row: known[name] for row, name in enumerate(names) if name in known}
            self._check(table, examples, by_row)
        if missing := [row for row, name in enumerate(names) if name not in known]:
            if self._by_position:
                missing = [*range(len(names))]
            rows = self._compiled([*map(tf.constant, examples.inputs(np.array(missing)))])
            pairs = zip(missing, np.asarray(rows, "<f4"), strict=True)
            table.add({names[row]: features.tobytes() for row, features in pairs})
            known = table.find(names)
        flat = np.frombuffer(b"".join(known[name] for name in names), "<f4").reshape(len(names), -1)
        parts = tf.split(flat, [*map(math.prod, self._shapes.values())], axis=1)
        shaped = zip(self._shapes.items(), parts, strict=True)
        return {slot: tf.reshape(part, (-1, *shape)) for (slot, shape), part in shaped}

    def _check(self, table: FeatureTable, examples: Examples, known: dict[int, bytes]) -> None:
        """Compute a few cached rows again, in case the key misses something that decides them."""
        rows = np.array([*known][:_SPOT_CHECKS])
        kept = np.array([np.frombuffer(known[row], "<f4") for row in rows])
        live = np.asarray(self._rows([*map(tf.constant, examples.inputs(rows))]))
        if kept.shape != live.shape or not close(kept, live):
            raise UserError(f"The features in {table.path} are not this model's. Delete that file.")
        self._is_checked = True

    def _rows(self, inputs: list[tf.Tensor]) -> tf.Tensor:
        """Run the steps, and return all that they hand on as one row for each example."""
        values = model_graph.run(self.steps, dict(zip(self._inputs, inputs, strict=True)))
        parts = (tf.reshape(values[slot], (-1, math.prod(s))) for slot, s in self._shapes.items())
        return tf.concat([*parts], axis=1)

    @functools.cached_property
    def _digest(self) -> str:
        """The hash of all that decides the outputs: code, settings, wiring and weights."""
        slots = [*self._inputs, *(slot for step in self.steps for slot in step.outputs)]
        numbers = {slot: number for number, slot in enumerate(slots)}

        def plain(value: object) -> str | dict[str, int]:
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


def _settings(layer: Layer) -> Config:
    """Return the layer's config without what differs between copies and changes no prediction."""
    unused = re.compile(r"name|seed|.*_initializer")
    return {k: value for k, value in layer.get_config().items() if not unused.fullmatch(k)}
