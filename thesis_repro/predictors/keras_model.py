"""This module runs a private copy of a user's Keras model, which is checked as it comes in."""

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from scipy import special

from thesis_repro.data.examples import Examples, InputSpec
from thesis_repro.data.labels import LABELS, NUMBERS
from thesis_repro.errors import UserError, first_line
from thesis_repro.metrics.evaluation import Scorer
from thesis_repro.metrics.loss import ZERO_ONE, Loss
from thesis_repro.networks import compat
from thesis_repro.networks.backbone import Backbone
from thesis_repro.networks.graph import model_graph, vocabularies
from thesis_repro.networks.graph.copying import copy_model, set_weights
from thesis_repro.networks.graph.decisions import threshold_of
from thesis_repro.networks.graph.frozen_part import FrozenPart
from thesis_repro.networks.graph.model_graph import layer_label
from thesis_repro.networks.graph.pretrained import backbone_hashes
from thesis_repro.networks.graph.purity import PROBE_SIZE, close, require_model, require_pure
from thesis_repro.networks.scattering import Scattering2D
from thesis_repro.networks.tasks import TASKS
from thesis_repro.predictors.caveats import backbone_caveats
from thesis_repro.predictors.protocol import Predictor
from thesis_repro.store.hashing import digest_arrays, digest_json

_VALUES_PER_CHUNK, _TRACED_AT_ONCE = 8_000_000, 2000


class KerasPredictor(Predictor):
    """This runs a private copy of a user's Keras model, which may classify or predict numbers.

    Attributes:
        original: The model as the user gave it.
        model: The copy. Where no copy computes what the original does, it is the original.
        flaw: The reason why there is no copy, or an empty text.
        graph: The steps of `model`.
        task: What its outputs mean.
    """

    runs_on_tensorflow = True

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
                raise UserError(
                    f"{role} has NaN or infinite weights in {layer_label(layer)}. Train it again, "
                    "perhaps with a lower learning rate."
                )

    @property
    def name(self) -> str:
        """The summary calls the model by its name and its number of weights."""
        count = sum(math.prod(w.shape) for layer in self.graph.weighted for w in layer.weights)
        return f"{self.original.name}, with {count:,} weights"

    @functools.cached_property
    def digest(self) -> str:
        """This is the hash of the model's weights."""
        return digest_arrays(
            a for layer in self.graph.weighted for a in model_graph.weights_of(layer)
        )

    @property
    def hashes(self) -> dict[str, str]:
        """A result records these hashes of the weights, the vocabularies and the backbones."""
        learnt = [*map(vocabularies.vocabulary_of, self.graph.vocabularies)]
        lists = {"vocabularies": digest_json(learnt)} if learnt else {}
        return {"model": self.digest, **lists, **self.backbone_hashes}

    @property
    def backbone_hashes(self) -> dict[str, str]:
        """Each ledger records these hashes of the model's backbones."""
        return backbone_hashes(self.graph)

    @property
    def caveats(self) -> list[str]:
        """No check can tell what the model's backbones were trained on."""
        return backbone_caveats(self.graph)

    def confidences(self, examples: Examples, scores: np.ndarray) -> np.ndarray:
        """Return the probabilities that these scores stand for, in the model's own precision."""
        found = self.probabilities(scores, examples.shapes)
        return found.astype(np.float32) if scores.dtype == np.float32 else found

    def probabilities(self, scores: np.ndarray, shapes: Sequence[Sequence[int]]) -> np.ndarray:
        """Return the probabilities that these scores stand for, for inputs of these shapes."""
        scores = scores.astype(np.float64)
        if self.loss.task == NUMBERS:
            raise UserError("A model that predicts numbers has no probabilities. Use predict.")
        if self.loss.task == LABELS:
            # Each score is an output less the value at which its label begins to apply.
            is_sigmoid = threshold_of(self.graph) > 0
            return np.asarray(scores + 0.5 if is_sigmoid else special.expit(scores))
        # Made-up inputs tell probabilities from logits, whichever rows are being predicted.
        inputs = self.blank_inputs(shapes)
        made_up = np.asarray(self.outputs(inputs), np.float64).reshape(len(inputs[0]), -1)
        if made_up.shape[1] == 1 and threshold_of(self.graph) > 0:
            return np.column_stack([1 - scores[:, 1], scores[:, 1]])
        is_softmax = made_up.min() >= 0 and np.allclose(made_up.sum(axis=1), 1, atol=0.01)
        if is_softmax and made_up.shape[1] > 1:
            return scores
        return np.asarray(special.softmax(scores, axis=1))

    def blank_inputs(self, shapes: Sequence[Sequence[Any]]) -> list[np.ndarray]:
        """Return made-up examples of these shapes at three scales, the same on every machine."""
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
        """Return a token for an input of text, or for a lookup that fails on unknown ones."""
        for step in self.graph.steps:
            if slot in step.inputs and getattr(step.layer, "num_oov_indices", None) == 0:
                return vocabularies.vocabulary_of(step.layer).entries[0]
        return "1" if spec.is_text else None

    def signature(self, shapes: Sequence[Sequence[Any]]) -> list[list[float]]:
        """Return outputs for made-up examples. Unlike `digest`, they tell architectures apart."""
        outputs = self.outputs(self.blank_inputs(shapes))
        return np.nan_to_num(np.asarray(outputs, np.float32)).reshape(3, -1)[:, :10].tolist()

    def is_recorded(self, record: Mapping[str, Any]) -> bool:
        """Tell whether this is the model that a certificate.json is about."""
        if any(record["hashes"].get(name, own) != own for name, own in self.hashes.items()):
            return False
        rows = zip(self.signature(record["input_shapes"]), record["signature"], strict=True)
        return all(np.allclose(own, other, 0, 0.02 * np.abs(other).max()) for own, other in rows)

    def probe(self, inputs: Sequence[np.ndarray]) -> model_graph.Values:
        """Return every tensor for a few examples, if each one's outputs depend on it alone."""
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
            raise UserError(
                f"Layer {layer_label(moved[0][0])} changes its weights as it predicts, and a "
                "bound needs a fixed model. Make the layer update them only in training."
            )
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

    def copy_of_model(self) -> keras.Model:
        """Return a copy of the network, which its new owner may change."""
        return copy_model(self.model)

    def outputs(self, inputs: Sequence[np.ndarray]) -> tf.Tensor:
        """Return the model's outputs for these inputs, in inference mode."""
        return _call(self.model, [*map(tf.constant, inputs)])

    def outputs_with_weights_of(self, other: "KerasPredictor", inputs: Sequence[np.ndarray]) -> Any:
        """Return the outputs that this architecture gives with another predictor's weights."""
        model = copy_model(self.model)
        for own, twin in zip(model_graph.Graph(model).weighted, other.graph.weighted, strict=True):
            if isinstance(own, keras.layers.Normalization):
                compat.set_statistics(own, *model_graph.weights_of(twin))
            else:
                set_weights(own, twin.get_weights())
        return _call(model, [*map(tf.constant, inputs)])

    def _trace(
        self, inputs: Sequence[np.ndarray], steps: Sequence[model_graph.Step] | None = None
    ) -> model_graph.Values:
        def call(layer: Any, args: Any, kwargs: Any) -> Any:
            try:
                return layer(*args, **kwargs)
            except Exception as error:
                raise UserError(
                    f"Layer {layer_label(layer)} fails on these inputs: {first_line(error)}"
                ) from error

        given = dict(zip(self.graph.inputs, map(tf.constant, inputs), strict=True))
        return model_graph.run(self.graph.steps if steps is None else steps, given, call)

    def scorer(self, examples: Examples) -> Scorer:
        """Return a function that gives the scores of any part of these examples."""
        size = self.chunk_size(probed := self.probe(examples.inputs(slice(PROBE_SIZE))))
        if not self.flaw and (cut := FrozenPart(self.graph, [], probed)).backbone and not cut.back:
            return self.guarded(lambda part: cut.gather(part, size, cut.front)[0], 20 * size)
        predict = functools.partial(_call, self.model)
        # A model that no copy reproduces may not survive tracing either.
        if not self.flaw and (len(examples) > 20 * size or self.needs_compiling):
            predict = self.graph.compiled(predict, reduce_retracing=True)
        return self.guarded(
            lambda part: predict([*map(tf.constant, part.inputs(slice(None)))]), size
        )

    def block_scorer(self, examples: Examples, block_size: int) -> Scorer:
        """Return a scorer for blocks of this size, which runs each as one batch, just as it is.

        An example's bits then follow from its position in the block, whatever a cache holds.
        """
        probed = self.probe(self.blank_inputs(examples.shapes))
        if not self.flaw:
            cut = FrozenPart(self.graph, [], probed, by_position=True)
            if cut.backbone and not cut.back:
                return self.guarded(
                    lambda part: cut.gather(part, block_size, cut.front)[0], block_size
                )
        predict = functools.partial(_call, self.model)
        if not self.flaw:
            predict = self.graph.compiled(predict)
        return self.guarded(
            lambda part: predict([*map(tf.constant, part.inputs(slice(None)))]), block_size
        )

    def guarded(self, outputs: Callable[[Examples], tf.Tensor], chunk: int) -> Scorer:
        """Return a scorer from these outputs, which gives NaN where a gap is left unfilled."""

        def scores(part: Examples) -> Any:
            try:
                found = self.scores(outputs(part))
                is_lost = self.unfilled(part)
            except tf.errors.InvalidArgumentError as error:
                raise UserError(f"The model fails on some inputs: {first_line(error)}") from error
            return np.where(is_lost[:, None], np.nan, found) if is_lost.any() else found

        return Scorer(scores, chunk)

    def unfilled(self, examples: Examples) -> np.ndarray:
        """Tell for each example whether a gap reaches a layer with weights, or the output.

        What comes of it then depends on how the model is run: a fused ReLU turns NaN into 0.
        """
        found, holed = np.zeros(len(examples), bool), np.flatnonzero(examples.has_gap)
        if not len(holed):
            return found
        layers = [x for x in self.graph.weighted if not isinstance(x, keras.layers.Normalization)]
        ids = {*map(id, layers)}
        steps = (step for step in self.graph.steps if id(step.layer) in ids)
        slots = [*self.graph.outputs, *(slot for step in steps for slot in step.inputs)]
        entrances = self.graph.entrances(layers)
        for chunk in examples.subset(holed).chunks(_TRACED_AT_ONCE):
            rows = holed[chunk]
            # Where the preprocessing fills a row's gaps, the far dearer rest need not run.
            values = self._trace(examples.inputs(rows), self.graph.leading_to(*entrances))
            rows = rows[_with_gaps([values[slot] for slot in entrances], len(rows), unknown=True)]
            if len(rows):
                values = self._trace(examples.inputs(rows))
                found[rows] = _with_gaps([values[slot] for slot in slots], len(rows), unknown=False)
        return found

    def chunk_size(self, probed: model_graph.Values, extra: int = 0) -> int:
        """Return how many examples to run at once, if each needs `extra` values of space too."""
        tensors = [value for value in probed.values() if isinstance(value, tf.Tensor)]
        each = sum(tensor.shape.num_elements() for tensor in tensors) // PROBE_SIZE + extra
        each += sum(
            x.workspace for x in self.graph.layers if isinstance(x, Scattering2D | Backbone)
        )
        return int(np.clip(_VALUES_PER_CHUNK // each, 8, 4000))

    @property
    def needs_compiling(self) -> bool:
        """This is false for Dense layers alone, which run as fast without being compiled."""
        return any(type(layer) is not keras.layers.Dense for layer in self.graph.weighted)


def input_specs(model: Any, role: str = "The model") -> list[InputSpec]:
    """Return the name, the shape and the type of each of a model's inputs."""
    require_model(model, role)
    structure = compat.input_structure(model)
    keys = sorted(structure) if isinstance(structure, dict) else []
    names = keys if len(keys) == len(model.inputs) else [tensor.name for tensor in model.inputs]
    return [
        InputSpec(name, tuple(tensor.shape)[1:], tf.as_dtype(tensor.dtype).name)
        for name, tensor in zip(names, model.inputs, strict=True)
    ]


def _with_gaps(values: Sequence[object], count: int, *, unknown: bool) -> np.ndarray:
    """Tell for each of `count` examples whether one of these values has a NaN in its row.

    A value that is no tensor with a row for each example gives `unknown` for all of them.
    """
    found = np.zeros(count, bool)
    for value in values:
        if isinstance(value, tf.Tensor) and value.shape[:1] == [count]:
            found |= np.not_equal(value, value).reshape(count, -1).any(axis=1)
        else:
            found |= unknown
    return found


def _call(model: keras.Model, inputs: list[tf.Tensor]) -> tf.Tensor:
    packed = tf.nest.pack_sequence_as(compat.input_structure(model), inputs)
    return tf.nest.flatten(model(packed, training=False))[0]
