"""A private copy of a user's Keras classifier, checked at the door."""

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from thesis_repro.data.examples import Examples, InputSpec
from thesis_repro.errors import UserError, first_line
from thesis_repro.metrics.evaluation import Scorer
from thesis_repro.metrics.loss import ZERO_ONE, Loss
from thesis_repro.networks import compat
from thesis_repro.networks.backbone import Backbone
from thesis_repro.networks.graph import model_graph, vocabularies
from thesis_repro.networks.graph.copying import copy_model, set_weights
from thesis_repro.networks.graph.frozen_part import FrozenPart
from thesis_repro.networks.graph.model_graph import layer_label
from thesis_repro.networks.graph.pretrained import backbone_hashes
from thesis_repro.networks.graph.purity import PROBE_SIZE, close, require_model, require_pure
from thesis_repro.networks.scattering import Scattering2D
from thesis_repro.networks.tasks import TASKS
from thesis_repro.store.hashing import digest_arrays, digest_json

_VALUES_PER_CHUNK, _TRACED_AT_ONCE = 8_000_000, 2000


class KerasPredictor:
    """Where no copy computes what the model does, the model itself runs, and `flaw` says why."""

    def __init__(self, model: Any, role: str = "The model", loss: Loss = ZERO_ONE) -> None:
        self.specs = input_specs(model, role)
        self.original, self.model, self.loss, self.flaw = model, model, loss, ""
        self.graph = model_graph.Graph(model)  # it refuses what a copy might hide
        try:
            self.model = copy_model(model)
            self.graph = model_graph.Graph(self.model)
        except UserError as error:
            self.flaw = str(error)
        shapes = [tuple(tensor.shape) for tensor in self.model.outputs]
        if len(shapes) != 1 or len(shapes[0]) > 2 or None in shapes[0][1:]:
            raise UserError(f"{role} must output one row of class scores, not {shapes}.")
        outputs = shapes[0][1] if len(shapes[0]) == 2 else 1
        self.task = TASKS[loss.task](self.graph, outputs, loss)
        self.scores, self.logits, self.classes = self.task.scores, self.task.logits, self.task.width
        loss.require_outputs(self.classes)
        for layer in self.graph.weighted:
            arrays = [array for array in model_graph.weights_of(layer) if array.dtype.kind == "f"]
            if not all(np.isfinite(array).all() for array in arrays):
                raise UserError(f"{role} has NaN or infinite weights in {layer_label(layer)}.")

    @property
    def name(self) -> str:
        count = sum(math.prod(w.shape) for layer in self.graph.weighted for w in layer.weights)
        return f"{self.original.name}, with {count:,} weights"

    @functools.cached_property
    def digest(self) -> str:
        return digest_arrays(
            a for layer in self.graph.weighted for a in model_graph.weights_of(layer)
        )

    @property
    def hashes(self) -> dict[str, str]:
        learnt = [*map(vocabularies.vocabulary_of, self.graph.vocabularies)]
        lists = {"vocabularies": digest_json(learnt)} if learnt else {}
        return {"model": self.digest, **lists, **backbone_hashes(self.graph)}

    def blank_inputs(self, shapes: Sequence[Sequence[Any]]) -> list[np.ndarray]:
        """Made-up examples of these shapes, the same on every machine, at three scales."""
        # An embedding takes small whole numbers, even from an input of floats.
        embeds = any(isinstance(p, compat.TAKE_INDICES) for p in compat.parts_of(self.model))
        found = []
        for spec, shape, slot in zip(self.specs, shapes, self.graph.inputs, strict=True):
            if (token := self._token_for(slot, spec)) is not None:
                found.append(np.full((3, *shape), token, object if spec.is_text else spec.dtype))
                continue
            waves = np.sin(np.arange(1.0, np.prod(shape, dtype=int) + 1) ** 1.5).reshape(shape)
            scaled = [scale * waves for scale in (0.05, 1, 50)]
            whole = [waves > level for level in (-0.5, 0, 0.5)]
            is_real = "float" in spec.dtype and not embeds
            found.append(np.array(scaled if is_real else whole, spec.dtype))
        return found

    def _token_for(self, slot: model_graph.Slot, spec: InputSpec) -> Any:
        """For text, and for a lookup that fails on what it does not know."""
        for step in self.graph.steps:
            if slot in step.inputs and getattr(step.layer, "num_oov_indices", None) == 0:
                return vocabularies.vocabulary_of(step.layer).entries[0]
        return "1" if spec.is_text else None

    def signature(self, shapes: Sequence[Sequence[Any]]) -> list[list[float]]:
        """Some outputs for those examples. Unlike `digest`, they tell architectures apart."""
        outputs = self.outputs(self.blank_inputs(shapes))
        return np.nan_to_num(np.asarray(outputs, np.float32)).reshape(3, -1)[:, :10].tolist()

    def is_recorded(self, record: Mapping[str, Any]) -> bool:
        """Whether this is the model that a certificate.json is about."""
        if any(record["hashes"].get(name, own) != own for name, own in self.hashes.items()):
            return False
        rows = zip(self.signature(record["input_shapes"]), record["signature"], strict=True)
        return all(np.allclose(own, other, 0, 0.02 * np.abs(other).max()) for own, other in rows)

    def probe(self, inputs: Sequence[np.ndarray]) -> model_graph.Values:
        """Every tensor for a few examples. Refuses a model that is not a function of each alone."""
        rows = np.resize(np.arange(len(inputs[0])), PROBE_SIZE)
        before = [layer.get_weights() for layer in self.graph.weighted]
        whole, again, alone = (
            self._trace([array[chosen] for array in inputs]) for chosen in (rows, rows, rows[-1:])
        )
        pairs = zip(self.graph.weighted, before, strict=True)
        moved = [(x, old) for x, old in pairs if not all(map(np.array_equal, old, x.get_weights()))]
        for layer, weights in moved:
            layer.set_weights(weights)
        if moved:
            raise UserError(f"Layer {layer_label(moved[0][0])} changes its weights as it predicts.")
        for step in self.graph.steps:
            for slot in step.outputs:
                require_pure(step.layer, whole[slot], again[slot], alone[slot])
        outputs = np.asarray(whole[self.graph.outputs[0]], np.float32)
        given = [tf.constant(array[rows]) for array in inputs]
        if not self.flaw and not close(outputs, _call(self.original, given)):
            self.model, self.graph = self.original, model_graph.Graph(self.original)
            self.flaw = (
                "The model predicts differently when rebuilt from its layers' get_config() and "
                "weights. Make each custom layer's get_config() complete."
            )
            return self.probe(inputs)
        self.task.observe(outputs)
        return whole

    def outputs(self, inputs: Sequence[np.ndarray]) -> tf.Tensor:
        return _call(self.model, [*map(tf.constant, inputs)])

    def outputs_with_weights_of(self, other: "KerasPredictor", inputs: Sequence[np.ndarray]) -> Any:
        model = copy_model(self.model)
        for own, twin in zip(model_graph.Graph(model).weighted, other.graph.weighted, strict=True):
            if isinstance(own, keras.layers.Normalization):
                compat.set_statistics(own, *model_graph.weights_of(twin))
            else:
                set_weights(own, twin.get_weights())
        return _call(model, [*map(tf.constant, inputs)])

    def _trace(self, inputs: Sequence[np.ndarray]) -> model_graph.Values:
        def call(layer: Any, args: Any, kwargs: Any) -> Any:
            try:
                return layer(*args, **kwargs)
            except Exception as error:
                raise UserError(
                    f"Layer {layer_label(layer)} fails on these inputs: {first_line(error)}"
                ) from error

        given = dict(zip(self.graph.inputs, map(tf.constant, inputs), strict=True))
        return model_graph.run(self.graph.steps, given, call)

    def scorer(self, examples: Examples) -> Scorer:
        size = self.chunk_size(probed := self.probe(examples.inputs(slice(PROBE_SIZE))))
        if not self.flaw and (cut := FrozenPart(self.graph, [], probed)).backbone and not cut.back:
            return self.guarded(lambda part: cut.gather(part, size, cut.front)[0], 20 * size)
        predict = functools.partial(_call, self.model)
        # A model that no copy reproduces may not survive tracing either.
        if not self.flaw and (len(examples) > 20 * size or self.needs_compiling):
            predict = tf.function(predict, reduce_retracing=True)
        return self.guarded(
            lambda part: predict([*map(tf.constant, part.inputs(slice(None)))]), size
        )

    def guarded(self, outputs: Callable[[Examples], tf.Tensor], chunk: int) -> Scorer:
        """With scores of NaN where a gap is left unfilled."""

        def scores(part: Examples) -> Any:
            found, is_lost = self.scores(outputs(part)), self.unfilled(part)
            return np.where(is_lost[:, None], np.nan, found) if is_lost.any() else found

        return Scorer(scores, chunk)

    def unfilled(self, examples: Examples) -> np.ndarray:
        """For each example, whether a gap reaches a layer with weights, or the output.

        What comes of it then depends on how the model is run: a fused ReLU turns NaN into 0.
        """
        found, holed = np.zeros(len(examples), bool), np.flatnonzero(examples.has_gap)
        ids = {id(x) for x in self.graph.weighted if not isinstance(x, keras.layers.Normalization)}
        steps = (step for step in self.graph.steps if id(step.layer) in ids)
        slots = [*self.graph.outputs, *(slot for step in steps for slot in step.inputs)]
        for rows in examples.subset(holed).chunks(_TRACED_AT_ONCE):
            values = self._trace(examples.inputs(holed[rows]))
            for value in (values[slot] for slot in slots):
                if isinstance(value, tf.Tensor) and value.shape[:1] == [len(holed[rows])]:
                    is_gap = np.not_equal(value, value).reshape(len(value), -1)
                    found[holed[rows]] |= is_gap.any(axis=1)
        return found

    def chunk_size(self, probed: model_graph.Values, extra: int = 0) -> int:
        """How many examples to run at once, if each also needs `extra` values of working space."""
        tensors = [value for value in probed.values() if isinstance(value, tf.Tensor)]
        each = sum(tensor.shape.num_elements() for tensor in tensors) // PROBE_SIZE + extra
        each += sum(
            x.workspace for x in self.graph.layers if isinstance(x, Scattering2D | Backbone)
        )
        return int(np.clip(_VALUES_PER_CHUNK // each, 8, 4000))

    @property
    def needs_compiling(self) -> bool:
        """Dense layers run as fast without, and compiling would dominate a small job."""
        return any(type(layer) is not keras.layers.Dense for layer in self.graph.weighted)


def input_specs(model: Any, role: str = "The model") -> list[InputSpec]:
    require_model(model, role)
    structure = compat.input_structure(model)
    keys = sorted(structure) if isinstance(structure, dict) else []
    names = keys if len(keys) == len(model.inputs) else [tensor.name for tensor in model.inputs]
    return [
        InputSpec(name, tuple(tensor.shape)[1:], tf.as_dtype(tensor.dtype).name)
        for name, tensor in zip(names, model.inputs, strict=True)
    ]


def _call(model: keras.Model, inputs: list[tf.Tensor]) -> tf.Tensor:
    packed = tf.nest.pack_sequence_as(compat.input_structure(model), inputs)
    return tf.nest.flatten(model(packed, training=False))[0]
