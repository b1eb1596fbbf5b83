"""A Keras classifier whose weights are drawn from a Gaussian, with its frozen front set apart."""

import threading
from collections.abc import Callable, Collection, Hashable, Sequence

import keras
import numpy as np
import tensorflow as tf

from thesis_repro.data.examples import Examples
from thesis_repro.data.labels import CLASSES
from thesis_repro.gibbs.layer_gaussian import LayerGaussian
from thesis_repro.gibbs.memo import Memo, RecentResults, no_memo
from thesis_repro.gibbs.noisy_layers import NoisyLayer, NoisyLinear, first_input, noisy_layer_for
from thesis_repro.metrics.evaluation import Scorer
from thesis_repro.networks.compat import Args, Kwargs, Layer, Nested
from thesis_repro.networks.graph import model_graph
from thesis_repro.networks.graph.copying import copy_model
from thesis_repro.networks.graph.frozen_part import Features, FrozenPart, Kept, rows_of
from thesis_repro.networks.graph.purity import PROBE_SIZE
from thesis_repro.networks.mlp import Weights
from thesis_repro.predictors.keras_model import KerasPredictor

# Gives a noisy layer's outputs from its index, the noisy layer, and its call's `Args` and `Kwargs`.
RunNoisy = Callable[..., Nested]

_REMEMBERED_RESULTS = 16
_TRACING = threading.RLock()  # so that threads which need one graph trace it only once
# After these activations the highest output is still that of the highest logit.
_KEEP_ORDER = (None, keras.activations.linear, keras.activations.softmax, keras.activations.sigmoid)


class StochasticModel:
    """A classifier that can be run with other weights, or with random ones.

    `frozen` has the positions, among the layers with weights, of those that take no noise. Each of
    the others has an entry in `noisy_layers`, and its own weights as a matrix in `mean`. `inputs`
    are a few examples on which the model is probed.
    """

    def __init__(
        self, classifier: KerasPredictor, frozen: Collection[int], inputs: Sequence[np.ndarray]
    ) -> None:
        # A copy of its own, because some noisy layers assign to their layers.
        self.classifier, self._graph = classifier, model_graph.Graph(copy_model(classifier.model))
        classifier.probe(inputs)
        self.frozen = sorted(frozen)
        self.positions = [i for i in range(len(self._graph.weighted)) if i not in frozen]
        layers = [self._graph.weighted[position] for position in self.positions]
        seen: dict[int, list[tf.Tensor]] = {}

        def note(layer: Layer, args: Args, kwargs: Kwargs) -> Nested:
            seen.setdefault(id(layer), []).append(first_input(args, kwargs))
            return layer(*args, **kwargs)

        given = [tf.constant(np.resize(x, (PROBE_SIZE, *x.shape[1:]))) for x in inputs]
        probed = model_graph.run(
            self._graph.steps, dict(zip(self._graph.inputs, given, strict=True)), note
        )
        self.noisy_layers = [noisy_layer_for(layer, seen[id(layer)]) for layer in layers]
        self.mean = self.read(classifier)
        self._frozen_part = FrozenPart(self._graph, layers, probed)
        self.chunk = classifier.chunk_size(
            probed, sum(noisy.workspace for noisy in self.noisy_layers)
        )
        # A pass may take this many examples at once, since the front divides them again.
        self.back_chunk = self.chunk
        self.feature_size = self._frozen_part.size
        self._kept: tuple[Examples, Kept] | None
        self.drop_features()
        self._compiled: dict[Hashable, Callable[..., Nested]] = {}

    @property
    def per_example(self) -> bool:
        """Whether every example of a batch can have a network of its own."""
        return all(noisy.per_example for noisy in self.noisy_layers)

    @property
    def threads(self) -> int:
        """The number of batches to run at once. Layers that are assigned to must take turns."""
        return 3 if self.per_example else 1

    @property
    def is_dense(self) -> bool:
        """Whether a sample costs little more than a forward pass through dense layers."""
        linear = [noisy for noisy in self.noisy_layers if isinstance(noisy, NoisyLinear)]
        return self.per_example and all(noisy.meets_once for noisy in linear)

    @property
    def head(self) -> NoisyLinear | None:
        """The only noisy layer, if it is a Dense one whose products are the logits of classes."""
        if self.classifier.loss.task != CLASSES or len(self.noisy_layers) > 1:
            return None
        noisy = self.noisy_layers[0]
        if not self.is_dense or not isinstance(noisy, NoisyLinear):
            return None
        first, *rest = [step.layer for step in self._frozen_part.back]
        closing = (keras.layers.Activation, keras.layers.Softmax)
        if first is not noisy.layer or not all(isinstance(layer, closing) for layer in rest):
            return None
        activations = [getattr(layer, "activation", None) for layer in (first, *rest)]
        return noisy if all(function in _KEEP_ORDER for function in activations) else None

    def read(self, classifier: KerasPredictor) -> Weights:
        """Return the matrices of the noisy layers in a classifier of the same architecture."""
        layers = (classifier.graph.weighted[position] for position in self.positions)
        pairs = zip(self.noisy_layers, layers, strict=True)
        return [noisy.read(layer).astype(np.float32) for noisy, layer in pairs]

    def realise(self, weights: Weights) -> keras.Model:
        """Return a new Keras model with these matrices."""
        model = copy_model(self.classifier.model)
        layers = model_graph.Graph(model).weighted
        for noisy, position, matrix in zip(self.noisy_layers, self.positions, weights, strict=True):
            noisy.write(layers[position], matrix)
        return model

    def features(self, inputs: Sequence[np.ndarray | tf.Tensor]) -> Features:
        """Return what the frozen front hands to the noisy layers for a batch of inputs."""
        return list(
            self.call(self._frozen_part.front, [tf.convert_to_tensor(each) for each in inputs])
        )

    def features_of(self, examples: Examples) -> Features:
        """Return the features of these examples, from the kept ones if they are among them."""
        if self._kept and examples.arrays is self._kept[0].arrays:
            kept, features = self._kept
            places = np.searchsorted(kept.rows, examples.rows)
            if np.array_equal(kept.rows.take(places, mode="clip"), examples.rows):
                whole = np.array_equal(places, np.arange(len(kept)))
                if whole and not isinstance(features[0], np.ndarray):
                    return features
                self._frozen_part.require_room(len(places))
                return rows_of(features, places)
        return self._frozen_part.gather(examples, self.chunk, self.features)

    def keep_features(self, examples: Examples, features: Features | None = None) -> None:
        """Keep the features of examples that many passes will read. Their rows must ascend."""
        kept = features or self._frozen_part.keep(examples, self.chunk, self.features)
        self._kept = examples, kept

    def share_features(self, other: "StochasticModel") -> None:
        """Use the kept features of a network that has the same front."""
        self._kept = other._kept

    def drop_features(self) -> None:
        """Forget the kept features, and the products that were computed from them."""
        self._kept = None
        self.remember(_REMEMBERED_RESULTS)

    def remember(self, results: int) -> None:
        """Start a new memo of the first layer's products, with room for this many."""
        # Many posteriors and passes meet the same features, and share the first layer's products.
        self.memo: Memo = no_memo if self.classifier.needs_compiling else RecentResults(results)
        if self.noisy_layers and isinstance(self.noisy_layers[0], NoisyLinear):
            self.noisy_layers[0].memo = self.memo

    @property
    def keeps_features(self) -> bool:
        """Whether some examples' features are kept."""
        return self._kept is not None

    def outputs(self, features: Features, run_noisy: RunNoisy) -> tf.Tensor:
        """Run the back, with `run_noisy` in place of each noisy layer."""
        indices = {id(noisy.layer): index for index, noisy in enumerate(self.noisy_layers)}

        def caller(layer: Layer, args: Args, kwargs: Kwargs) -> Nested:
            index = indices.get(id(layer))
            if index is None:
                return layer(*args, **kwargs)
            return run_noisy(index, self.noisy_layers[index], args, kwargs)

        return self._frozen_part.finish(features, caller)

    def sampled_outputs(
        self, features: Features, gaussians: Sequence[LayerGaussian], seed: tf.Tensor, shared: bool
    ) -> tf.Tensor:
        """Return the outputs with an independent network for each example, or a `shared` one."""
        if not (shared or self.per_example):
            raise ValueError("this model has layers whose draws a whole batch must share")
        seeds = split_seed(seed, len(self.noisy_layers))

        def run_noisy(index: int, noisy: NoisyLayer, args: Args, kwargs: Kwargs) -> Nested:
            return noisy.sample(args, kwargs, gaussians[index], seeds[index], shared)

        return self.outputs(features, run_noisy)

    def sampled_scores(
        self,
        features: Features,
        gaussians: Sequence[LayerGaussian],
        rng: np.random.Generator,
        shared: bool,
    ) -> tf.Tensor:
        """Return the scores that the loss judges, under new noise from `rng`."""
        return self.call(self._sampled_scores, features, list(gaussians), new_seed(rng), shared)

    def outputs_at(self, weights: Weights, features: Features) -> tf.Tensor:
        """Return the outputs with these matrices and no noise."""
        return self.call(self.plain_outputs, features, [tf.constant(each) for each in weights])

    def scorer(self, weights: Weights) -> Scorer:
        """Return a scorer of examples for the network with these matrices and no noise."""
        return self.classifier.guarded(
            lambda part: self.outputs_at(weights, self.features_of(part)), self.back_chunk
        )

    def outputs_and_last_inputs(self, weights: Weights, features: Features) -> list[tf.Tensor]:
        """Return the outputs, and up to 256 of each example's inputs to the last noisy layer."""
        return list(
            self.call(self._with_last_inputs, features, [tf.constant(each) for each in weights])
        )

    def gradients(
        self,
        features: Features,
        weights: Sequence[tf.Tensor],
        loss: Callable[[tf.Tensor], tf.Tensor],
    ) -> list[tf.Tensor]:
        """Return each matrix's gradient of `loss`, which is a function of the outputs."""
        sources = [
            noisy.variables or [w] for noisy, w in zip(self.noisy_layers, weights, strict=True)
        ]
        with tf.GradientTape(watch_accessed_variables=False) as tape:
            tape.watch(sources)
            value = loss(self.plain_outputs(features, weights))
        found = tape.gradient(value, sources, unconnected_gradients="zero")
        return [as_matrix(parts, w.shape) for parts, w in zip(found, weights, strict=True)]

    def call(self, function: Callable[..., Nested], batch: Features, *others: Nested) -> Nested:
        """Run a function of a batch, compiled once for all batch sizes if compiling pays."""
        if not self.classifier.needs_compiling:
            return function(batch, *others)
        kinds = [_kind(value) for value in tf.nest.flatten(others)]
        key = function.__qualname__, *(_kind(tensor, 1) for tensor in batch), *kinds
        with _TRACING:
            if key not in self._compiled:
                specs = (
                    [tf.TensorSpec([None, *tensor.shape[1:]], tensor.dtype) for tensor in batch],
                    *tf.nest.map_structure(_spec, others),
                )
                self._compiled[key] = self._graph.compiled(function).get_concrete_function(*specs)
        return self._compiled[key](batch, *others)

    def plain_outputs(self, features: Features, weights: Sequence[tf.Tensor]) -> tf.Tensor:
        """Return the outputs with these tensors as matrices, for a caller that compiles."""

        def run_noisy(index: int, noisy: NoisyLayer, args: Args, kwargs: Kwargs) -> Nested:
            return noisy.apply(args, kwargs, weights[index])

        return self.outputs(features, run_noisy)

    def _with_last_inputs(self, features: Features, weights: Sequence[tf.Tensor]) -> Features:
        seen = [tf.zeros((tf.shape(features[0])[0], 1))]

        def run_noisy(index: int, noisy: NoisyLayer, args: Args, kwargs: Kwargs) -> Nested:
            if noisy.per_example:
                seen.append(tf.cast(first_input(args, kwargs), tf.float32))
            return noisy.apply(args, kwargs, weights[index])

        outputs = self.outputs(features, run_noisy)
        return [outputs, tf.reshape(seen[-1], (tf.shape(outputs)[0], -1))[:, :256]]

    def _sampled_scores(
        self, features: Features, gaussians: Sequence[LayerGaussian], seed: tf.Tensor, shared: bool
    ) -> tf.Tensor:
        return self.classifier.scores(self.sampled_outputs(features, gaussians, seed, shared))


def as_matrix(
    gradients: Sequence[tf.Tensor | tf.IndexedSlices], shape: tf.TensorShape
) -> tf.Tensor:
    """Return the gradients of a layer's variables, some of them sparse, as one matrix."""
    parts = [tf.reshape(tf.cast(tf.convert_to_tensor(g), tf.float32), [-1]) for g in gradients]
    return tf.reshape(tf.concat(parts, 0), shape)


def new_seed(rng: np.random.Generator) -> tf.Tensor:
    """Return a seed for TensorFlow's stateless generators."""
    return tf.constant(rng.integers(2**63, size=2))


def split_seed(seed: tf.Tensor, count: int) -> list[tf.Tensor]:
    """Return this many independent seeds that follow from one."""
    return list(tf.unstack(tf.random.experimental.stateless_split(seed, count)))


def _kind(value: Hashable, first_axis: int = 0) -> Hashable:
    """Return what a compiled function depends on: a tensor's shape and type, or a plain value."""
    return (tuple(value.shape)[first_axis:], value.dtype) if isinstance(value, tf.Tensor) else value


def _spec(value: object) -> object:
    """Return a tensor's specification, and any other value as it is."""
    return tf.TensorSpec(value.shape, value.dtype) if isinstance(value, tf.Tensor) else value
