"""How each kind of Keras layer takes noise. Every noisy sees its layer's weights as one matrix."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from thesis_repro.errors import UserError
from thesis_repro.gibbs.layer_gaussian import LayerGaussian
from thesis_repro.gibbs.memo import Memo, no_memo
from thesis_repro.kernels import patches
from thesis_repro.networks import compat, kernel_ops
from thesis_repro.networks.graph import model_graph
from thesis_repro.networks.graph.copying import set_weights
from thesis_repro.networks.graph.model_graph import layer_label
from thesis_repro.networks.graph.purity import PROBE_SIZE
from thesis_repro.wording import argument

_NORMALISERS = (keras.layers.BatchNormalization, keras.layers.Normalization)
_LARGEST_SCALE = 1e7  # Keras's Normalization never divides by less than its inverse


class NoisyLayer:
    """Any layer. Its weights are assigned to it, so the examples of a block share them."""

    per_example = False
    workspace = 0  # values that one example needs, beyond its activations

    def __init__(self, layer: Any) -> None:
        self.layer = layer

    def read(self, layer: Any) -> np.ndarray:
        """The matrix of `layer`: this noisy's own, or its counterpart in a prior."""
        return np.concatenate([array.ravel() for array in model_graph.weights_of(layer)])[:, None]

    def write(self, layer: Any, matrix: np.ndarray) -> None:
        set_weights(layer, [part.numpy() for part in self._parts(matrix)])

    def shuffled(self, matrix: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """With the entries of each of the layer's arrays in a random order."""
        ends = np.cumsum([array.size for array in model_graph.weights_of(self.layer)])
        parts = np.split(matrix.ravel(), ends[:-1])
        return np.concatenate([*map(rng.permutation, parts)]).reshape(matrix.shape)

    def apply(self, args: Any, kwargs: Any, weights: tf.Tensor) -> Any:
        for variable, part in zip(self.variables, self._parts(weights), strict=True):
            variable.assign(tf.cast(part, variable.dtype))
        return self.layer(*args, **kwargs)

    def sample(
        self, args: Any, kwargs: Any, gaussian: LayerGaussian, seed: tf.Tensor, shared: bool
    ) -> Any:
        """The outputs under fresh weights. Every use of the layer must pass the same seed."""
        return self.apply(args, kwargs, gaussian.draw(seed))

    @property
    def variables(self) -> list[tf.Variable]:
        """Where the gradient for the weights arrives, if not at the matrix itself."""
        return [compat.raw(variable) for variable in self.layer.weights]

    def _parts(self, matrix: Any) -> list[tf.Tensor]:
        shapes = [tuple(variable.shape) for variable in self.layer.weights]
        parts = tf.split(tf.reshape(matrix, [-1]), [math.prod(shape) for shape in shapes])
        return [tf.reshape(part, shape) for part, shape in zip(parts, shapes, strict=True)]


class _RecomputedLayer(NoisyLayer):
    """A layer whose computation we repeat, so that each example can have weights of its own."""

    def __init__(self, layer: Any, inputs: Sequence[tf.Tensor]) -> None:
        super().__init__(layer)
        self.per_example = all(x.shape[0] == PROBE_SIZE for x in inputs)

    def apply(self, args: Any, kwargs: Any, weights: tf.Tensor) -> tf.Tensor:
        """`weights` is one matrix, or one for each example."""
        x = first_input(args, kwargs)
        return self.finish(x, self.transform(tf.cast(x, tf.float32), weights))

    def sample(
        self, args: Any, kwargs: Any, gaussian: LayerGaussian, seed: tf.Tensor, shared: bool
    ) -> Any:
        count = None if shared else tf.shape(first_input(args, kwargs))[0]
        return self.apply(args, kwargs, gaussian.draw(seed, count))

    def transform(self, x: tf.Tensor, weights: tf.Tensor) -> tf.Tensor:
        raise NotImplementedError

    def finish(self, x: tf.Tensor, outputs: tf.Tensor) -> tf.Tensor:
        outputs = tf.cast(outputs, self.layer.compute_dtype)
        if hasattr(self.layer, "activation"):
            outputs = self.layer.activation(outputs)
        if self.layer.supports_masking:
            compat.pass_mask(x, outputs)
        return outputs

    @property
    def variables(self) -> list[tf.Variable]:
        return []


class NoisyLinear(_RecomputedLayer):
    """A Dense layer. The matrix is its kernel, with its bias as a last row."""

    def __init__(self, layer: Any, inputs: Sequence[tf.Tensor]) -> None:
        super().__init__(layer, inputs)
        self.fan_in = math.prod(layer.kernel.shape[:-1])
        # Then an example meets each weight once, and its pre-activations can be sampled instead.
        self.meets_once = self.per_example and [x.shape.rank for x in inputs] == [2]
        self.memo: Memo = no_memo
        size = math.prod(layer.kernel.shape)
        self.workspace = 2 * self.fan_in if self.meets_once else 2 * size

    def read(self, layer: Any) -> np.ndarray:
        return np.vstack(
            [array.reshape(-1, array.shape[-1]) for array in model_graph.weights_of(layer)]
        )

    def extend(self, x: tf.Tensor) -> tf.Tensor:
        """What the matrix multiplies, a row for each use: with a 1 for the bias, if it has one."""
        rows = tf.reshape(x, (-1, self.fan_in))
        return tf.concat([rows, tf.ones_like(rows[:, :1])], 1) if self.layer.use_bias else rows

    def gradient_of_each(self, x: tf.Tensor, errors: tf.Tensor) -> tf.Tensor:
        """For the matrix, from the gradient at the outputs of `transform`."""
        rows, errors = (_by_example(x, each) for each in (self.extend(x), errors))
        return tf.matmul(rows, errors, transpose_a=True)

    def sample(
        self, args: Any, kwargs: Any, gaussian: LayerGaussian, seed: tf.Tensor, shared: bool
    ) -> Any:
        if not self.meets_once:
            return super().sample(args, kwargs, gaussian, seed, shared)
        x = first_input(args, kwargs)
        memo = self.memo if tf.executing_eagerly() else no_memo
        rows = memo(self.extend, tf.cast(x, tf.float32))
        return self.finish(x, gaussian.draw_products(rows, seed, memo=memo))

    def transform(self, x: tf.Tensor, weights: tf.Tensor) -> tf.Tensor:
        if weights.shape.rank == 2:
            outputs = self._multiply(x, tf.slice(weights, (0, 0), (self.fan_in, -1)))
            return tf.nn.bias_add(outputs, weights[-1]) if self.layer.use_bias else outputs
        return self._multiply_each(x, weights)

    def _multiply_each(self, x: tf.Tensor, matrices: tf.Tensor) -> tf.Tensor:
        outputs, units = _by_example(x, self.extend(x)) @ matrices, matrices.shape[-1:]
        outputs = tf.reshape(outputs, tf.concat([tf.shape(x)[:-1], units], 0))
        return tf.ensure_shape(outputs, x.shape[:-1].concatenate(units))

    def _multiply(self, x: tf.Tensor, kernel: tf.Tensor) -> tf.Tensor:
        return x @ kernel if x.shape.rank == 2 else tf.tensordot(x, kernel, 1)


class NoisyConvolution(NoisyLinear):
    """Conv1D or Conv2D: a Dense layer on patches. One dimension counts as an image of one row."""

    def __init__(self, layer: Any, inputs: Sequence[tf.Tensor]) -> None:
        super().__init__(layer, inputs)
        self._size, self._strides, self._rates = (
            (1, *values)[-2:] for values in (layer.kernel_size, layer.strides, layer.dilation_rate)
        )
        self._padding = "SAME" if layer.padding == "same" else "VALID"
        self._probed, self._places = (
            [x.shape[1:] for x in inputs],
            functools.cache(self._find_places),
        )
        self.workspace += len(self._taps(inputs[0])[1]) * self.fan_in

    def extend(self, x: tf.Tensor) -> tf.Tensor:
        x, places, _ = self._taps(x)
        rows = kernel_ops.on_patches(patches.fill_patches, x, places, shape=places.shape)
        return tf.reshape(rows, (-1, places.shape[1]))

    def gradient_of_each(self, x: tf.Tensor, errors: tf.Tensor) -> tf.Tensor:
        (x, places, _), errors = self._taps(x), _by_example(x, errors)
        shape = places.shape[1], errors.shape[2]
        return kernel_ops.on_patches(patches.gradient_of_each, x, places, errors, shape=shape)

    def sample(
        self, args: Any, kwargs: Any, gaussian: LayerGaussian, seed: tf.Tensor, shared: bool
    ) -> Any:
        if shared or gaussian.is_rotated:
            return super().sample(args, kwargs, gaussian, seed, shared)
        x, deviations = first_input(args, kwargs), tf.sqrt(gaussian.variances)
        if deviations.shape != (1, 1):
            deviations = tf.broadcast_to(deviations, gaussian.mean.shape)
        arguments = tf.cast(x, tf.float32), gaussian.mean, deviations, seed
        return self.finish(x, self._convolve(patches.convolve_with_draws, *arguments))

    def _multiply_each(self, x: tf.Tensor, matrices: tf.Tensor) -> tf.Tensor:
        return self._convolve(patches.convolve_each, x, matrices)

    def _convolve(self, fill: Any, x: tf.Tensor, *others: tf.Tensor) -> tf.Tensor:
        (x, places, positions), filters = self._taps(x), self.layer.filters
        outputs = kernel_ops.on_patches(fill, x, places, *others, shape=(len(places), filters))
        return tf.reshape(outputs, (-1, *positions, filters))

    def _taps(self, x: tf.Tensor) -> tuple[tf.Tensor, np.ndarray, tuple[int, ...]]:
        """The input with its shape known, each position's places in it, and their layout."""
        own = x.shape[1:]
        if not own.is_fully_defined():
            x = tf.ensure_shape(x, [None, *next(filter(own.is_compatible_with, self._probed))])
        places = self._places(*x.shape[1:])
        return x, places.reshape(-1, places.shape[-1]), places.shape[4 - x.shape.rank : 2]

    def _find_places(self, *shape: int) -> np.ndarray:
        """Extracting patches is slow, so it is done once, to the numbers of an input's values."""
        window = ([1, *values, 1] for values in (self._size, self._strides, self._rates))
        with tf.init_scope():
            numbers = self._as_images(tf.reshape(tf.range(1, math.prod(shape) + 1), (1, *shape)))
            found = tf.image.extract_patches(numbers, *window, self._padding)[0].numpy()
        bias = [(0, 0), (0, 0), (0, int(self.layer.use_bias))]
        return np.pad(np.where(found, found - 1, patches.ZERO), bias, constant_values=patches.ONE)

    def _multiply(self, x: tf.Tensor, kernel: tf.Tensor) -> tf.Tensor:
        filters = tf.reshape(kernel, (*self._size, -1, kernel.shape[-1]))
        outputs = tf.nn.convolution(
            self._as_images(x), filters, self._strides, self._padding, dilations=self._rates
        )
        return outputs if x.shape.rank == 4 else outputs[:, 0]

    def _as_images(self, x: tf.Tensor) -> tf.Tensor:
        if self.layer.padding == "causal":
            x = tf.pad(x, [(0, 0), (self._rates[1] * (self._size[1] - 1), 0), (0, 0)])
        return x if x.shape.rank == 4 else x[:, None]


class NoisyNormaliser(_RecomputedLayer):
    """A normalising layer, with its learnt statistics folded into a row of scales and of shifts.

    A layer without gamma cannot hold a negative scale, so its row has the scales' logarithms.
    """

    def __init__(self, layer: Any, inputs: Sequence[tf.Tensor]) -> None:
        super().__init__(layer, inputs)
        self._is_batch_norm = isinstance(layer, keras.layers.BatchNormalization)
        self._logarithmic = not (self._is_batch_norm and layer.scale)

    def read(self, layer: Any) -> np.ndarray:
        if self._is_batch_norm:
            mean, variance = _flat(layer.moving_mean), _flat(layer.moving_variance)
            scale = (_flat(layer.gamma) if layer.scale else 1) / np.sqrt(variance + layer.epsilon)
            shift = (_flat(layer.beta) if layer.center else 0) - mean * scale
        else:
            mean, variance = _flat(layer.mean), _flat(layer.variance)
            # A constant column becomes zero at any scale, and a huge one would amplify the noise.
            scale = np.minimum(np.where(variance > 0, variance, 1) ** -0.5, _LARGEST_SCALE)
            shift = -mean * scale
        return np.stack([np.log(scale) if self._logarithmic else scale, shift])

    def write(self, layer: Any, matrix: np.ndarray) -> None:
        scale, shift = _flat(self._scale(matrix[0])), _flat(matrix[1])
        if not self._is_batch_norm:
            compat.set_statistics(layer, -shift / scale, scale**-2.0)
            return
        rows = {
            "gamma": scale * np.sqrt(1 + layer.epsilon),
            "beta": shift,
            "moving_mean": 0 * shift if layer.center else -shift / scale,
            "moving_variance": np.ones_like(scale) if layer.scale else scale**-2.0 - layer.epsilon,
        }
        # By name, since the layer may have other variables that only training reads.
        for name, row in rows.items():
            variable = getattr(layer, name)
            if variable is not None:
                variable.assign(tf.cast(row.reshape(variable.shape), variable.dtype))

    def shuffled(self, matrix: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return rng.permuted(matrix, axis=1) if self._is_batch_norm else matrix

    def transform(self, x: tf.Tensor, weights: tf.Tensor) -> tf.Tensor:
        axes = {axis % x.shape.rank for axis in tf.nest.flatten(self.layer.axis)}
        shape = [-1, *(x.shape[axis] if axis in axes else 1 for axis in range(1, x.shape.rank))]
        scale, shift = (tf.reshape(row, shape) for row in tf.unstack(weights, axis=-2))
        return x * self._scale(scale) + shift

    def _scale(self, row: Any) -> Any:
        return tf.minimum(tf.exp(row), _LARGEST_SCALE) if self._logarithmic else row


def noisy_layer_for(layer: Any, inputs: Sequence[tf.Tensor]) -> NoisyLayer:
    """`inputs` has the probe's input for each use of the layer."""
    kind = type(layer)
    if kind in _NORMALISERS and not getattr(layer, "invert", False):
        return NoisyNormaliser(layer, inputs)
    if any(isinstance(part, _NORMALISERS) for part in compat.parts_of(layer)):
        raise UserError(
            f"Layer {layer_label(layer)} holds learnt statistics that cannot be folded into a "
            "scale and a shift. Use plain normalising layers, or freeze it and give it in "
            f"{argument('prior')}."
        )
    arrays = model_graph.weights_of(layer)
    if any(array.dtype.kind != "f" for array in arrays):
        raise UserError(
            f"Layer {layer_label(layer)} has whole-number weights, which take no noise."
        )
    plain = len(arrays) == 1 + getattr(layer, "use_bias", 0) and layer.compute_dtype == "float32"
    if plain and kind is keras.layers.Dense:
        return NoisyLinear(layer, inputs)
    convolves = plain and kind in (keras.layers.Conv1D, keras.layers.Conv2D) and layer.groups == 1
    ranks = {x.shape.rank for x in inputs} if convolves else None
    if convolves and layer.data_format == "channels_last" and ranks == {layer.rank + 2}:
        return NoisyConvolution(layer, inputs)
    return NoisyLayer(layer)


def first_input(args: Any, kwargs: Any) -> Any:
    return args[0] if args else kwargs.get("inputs")


def _by_example(x: tf.Tensor, rows: tf.Tensor) -> tf.Tensor:
    return tf.reshape(rows, (tf.shape(x)[0], -1, rows.shape[-1]))


def _flat(values: Any) -> np.ndarray:
    return np.array(values).astype(np.float64).ravel()
