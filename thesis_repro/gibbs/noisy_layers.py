"""How each kind of Keras layer takes noise. Each class sees its layer's weights as one matrix."""

import functools
import math
from collections.abc import Sequence

import keras
import numpy as np
import tensorflow as tf

from thesis_repro.errors import UserError
from thesis_repro.gibbs.layer_gaussian import LayerGaussian
from thesis_repro.gibbs.memo import Memo, no_memo
from thesis_repro.kernels import patches
from thesis_repro.networks import compat, kernel_ops
from thesis_repro.networks.compat import Args, Kwargs, Layer, Nested
from thesis_repro.networks.graph import model_graph
from thesis_repro.networks.graph.copying import set_weights
from thesis_repro.networks.graph.model_graph import layer_label
from thesis_repro.networks.graph.purity import PROBE_SIZE
from thesis_repro.wording import argument

_NORMALISERS = (keras.layers.BatchNormalization, keras.layers.Normalization)
_LARGEST_SCALE = 1e7  # Keras's Normalization never divides by less than its inverse


class NoisyLayer:
    """Any layer with noise. Weights are assigned to it, so the examples of a block share them.

    `per_example` says whether each example of a batch can have weights of its own instead.
    """

    per_example = False
    workspace = 0  # values that one example needs, beyond its activations

    def __init__(self, layer: Layer) -> None:
        self.layer = layer

    def read(self, layer: Layer) -> np.ndarray:
        """Return the matrix of `layer`, which is this one's own or its counterpart in a prior."""
        return np.concatenate([array.ravel() for array in model_graph.weights_of(layer)])[:, None]

    def write(self, layer: Layer, matrix: np.ndarray) -> None:
        """Give `layer` the weights in this matrix."""
        set_weights(layer, [part.numpy() for part in self._parts(matrix)])

    def shuffled(self, matrix: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Return the matrix with the entries of each of the layer's arrays in a random order."""
        ends = np.cumsum([array.size for array in model_graph.weights_of(self.layer)])
        parts = np.split(matrix.ravel(), ends[:-1])
        return np.concatenate([rng.permutation(each) for each in parts]).reshape(matrix.shape)

    def apply(self, args: Args, kwargs: Kwargs, weights: tf.Tensor) -> Nested:
        """Return the layer's outputs with this matrix as its weights."""
        for variable, part in zip(self.variables, self._parts(weights), strict=True):
            variable.assign(tf.cast(part, variable.dtype))
        return self.layer(*args, **kwargs)

    def sample(
        self, args: Args, kwargs: Kwargs, gaussian: LayerGaussian, seed: tf.Tensor, shared: bool
    ) -> Nested:
        """Return the outputs under fresh weights. Each use of the layer needs the same seed."""
        return self.apply(args, kwargs, gaussian.draw(seed))

    @property
    def variables(self) -> list[tf.Variable]:
        """The variables at which the weights' gradient arrives, if not at the matrix itself."""
        return [compat.raw(variable) for variable in self.layer.weights]

    def _parts(self, matrix: np.ndarray | tf.Tensor) -> list[tf.Tensor]:
        shapes = [tuple(variable.shape) for variable in self.layer.weights]
        parts = tf.split(tf.reshape(matrix, [-1]), [math.prod(shape) for shape in shapes])
        return [tf.reshape(part, shape) for part, shape in zip(parts, shapes, strict=True)]


class _RecomputedLayer(NoisyLayer):
    """A layer whose computation we repeat, so that each example can have weights of its own."""

    def __init__(self, layer: Layer, inputs: Sequence[tf.Tensor]) -> None:
        super().__init__(layer)
        self.per_example = all(x.shape[0] == PROBE_SIZE for x in inputs)

    def apply(self, args: Args, kwargs: Kwargs, weights: tf.Tensor) -> tf.Tensor:
        """Return the outputs under `weights`, which is one matrix or one for each example."""
        x = first_input(args, kwargs)
        return self.finish(x, self.transform(tf.cast(x, tf.float32), weights))

    def sample(
        self, args: Args, kwargs: Kwargs, gaussian: LayerGaussian, seed: tf.Tensor, shared: bool
    ) -> Nested:
        """Return the outputs under one `shared` draw, or under a draw for each example."""
        count = None if shared else tf.shape(first_input(args, kwargs))[0]
        return self.apply(args, kwargs, gaussian.draw(seed, count))

    def transform(self, x: tf.Tensor, weights: tf.Tensor) -> tf.Tensor:
        """Return the outputs before the activation."""
        raise NotImplementedError

    def finish(self, x: tf.Tensor, outputs: tf.Tensor) -> tf.Tensor:
        """Return the outputs with the layer's type and activation, and with the mask of `x`."""
        outputs = tf.cast(outputs, self.layer.compute_dtype)
        if hasattr(self.layer, "activation"):
            outputs = self.layer.activation(outputs)
        if self.layer.supports_masking:
            compat.pass_mask(x, outputs)
        return outputs

    @property
    def variables(self) -> list[tf.Variable]:
        """No variables, because the gradient arrives at the matrix itself."""
        return []


class NoisyLinear(_RecomputedLayer):
    """A Dense layer. The matrix is its kernel, with its bias as a last row."""

    def __init__(self, layer: Layer, inputs: Sequence[tf.Tensor]) -> None:
        super().__init__(layer, inputs)
        self.fan_in = math.prod(layer.kernel.shape[:-1])
        # Then an example meets each weight once, and its pre-activations can be sampled instead.
        self.meets_once = self.per_example and [x.shape.rank for x in inputs] == [2]
        self.memo: Memo = no_memo
        size = math.prod(layer.kernel.shape)
        self.workspace = 2 * self.fan_in if self.meets_once else 2 * size

    def read(self, layer: Layer) -> np.ndarray:
        """Return the kernel with a column for each unit, and the bias as a last row."""
        return np.vstack(
            [array.reshape(-1, array.shape[-1]) for array in model_graph.weights_of(layer)]
        )

    def extend(self, x: tf.Tensor) -> tf.Tensor:
        """Return the rows that the matrix multiplies, each ending in a 1 if there is a bias."""
        rows = x if x.shape[1:] == [self.fan_in] else tf.reshape(x, (-1, self.fan_in))
        return tf.pad(rows, ((0, 0), (0, 1)), constant_values=1.0) if self.layer.use_bias else rows

    def gradient_of_each(self, x: tf.Tensor, errors: tf.Tensor) -> tf.Tensor:
        """Return each example's gradient for the matrix, given that at `transform`'s outputs."""
        rows, errors = (_by_example(x, each) for each in (self.extend(x), errors))
        return tf.matmul(rows, errors, transpose_a=True)

    def sample(
        self, args: Args, kwargs: Kwargs, gaussian: LayerGaussian, seed: tf.Tensor, shared: bool
    ) -> Nested:
        """Return the outputs under fresh weights, drawing only products where that is exact."""
        if not self.meets_once:
            return super().sample(args, kwargs, gaussian, seed, shared)
        x = first_input(args, kwargs)
        memo = self.memo if tf.executing_eagerly() else no_memo
        rows = memo(self.extend, tf.cast(x, tf.float32))
        return self.finish(x, gaussian.draw_products(rows, seed, memo=memo))

    def transform(self, x: tf.Tensor, weights: tf.Tensor) -> tf.Tensor:
        """Return the pre-activations under one matrix, or under one for each example."""
        if weights.shape.rank == 2:
            outputs = self._multiply(x, tf.slice(weights, (0, 0), (self.fan_in, -1)))
            return tf.nn.bias_add(outputs, weights[-1]) if self.layer.use_bias else outputs
        return self._multiply_each(x, weights)

    def _multiply_each(self, x: tf.Tensor, matrices: tf.Tensor) -> tf.Tensor:
        outputs = _by_example(x, self.extend(x)) @ matrices
        units = matrices.shape[-1:]
        outputs = tf.reshape(outputs, tf.concat([tf.shape(x)[:-1], units], 0))
        return tf.ensure_shape(outputs, x.shape[:-1].concatenate(units))

    def _multiply(self, x: tf.Tensor, kernel: tf.Tensor) -> tf.Tensor:
        return x @ kernel if x.shape.rank == 2 else tf.tensordot(x, kernel, 1)


class NoisyConvolution(NoisyLinear):
    """Conv1D or Conv2D: a Dense layer on patches. One dimension counts as an image of one row."""

    def __init__(self, layer: Layer, inputs: Sequence[tf.Tensor]) -> None:
        super().__init__(layer, inputs)
        self._size = _as_pair(layer.kernel_size)
        self._strides = _as_pair(layer.strides)
        self._rates = _as_pair(layer.dilation_rate)
        self._padding = "SAME" if layer.padding == "same" else "VALID"
        self._probed_shapes = [x.shape[1:] for x in inputs]
        self._places = functools.cache(self._find_places)
        _, places, _ = self._taps(inputs[0])
        self.workspace += len(places) * self.fan_in

    def extend(self, x: tf.Tensor) -> tf.Tensor:
        """Return the patches of all the images as rows, each ending in a 1 if there is a bias."""
        x, places, _ = self._taps(x)
        rows = kernel_ops.on_patches(patches.fill_patches, x, places, shape=places.shape)
        return tf.reshape(rows, (-1, places.shape[1]))

    def gradient_of_each(self, x: tf.Tensor, errors: tf.Tensor) -> tf.Tensor:
        """Return each image's gradient for the matrix, summed over the filter's positions."""
        errors = _by_example(x, errors)
        x, places, _ = self._taps(x)
        shape = places.shape[1], errors.shape[2]
        return kernel_ops.on_patches(patches.gradient_of_each, x, places, errors, shape=shape)

    def sample(
        self, args: Args, kwargs: Kwargs, gaussian: LayerGaussian, seed: tf.Tensor, shared: bool
    ) -> Nested:
        """Return the outputs under fresh weights, drawn an image at a time where they can be."""
        if shared or gaussian.is_rotated:
            return super().sample(args, kwargs, gaussian, seed, shared)
        x, deviations = first_input(args, kwargs), tf.sqrt(gaussian.variances)
        if deviations.shape != (1, 1):
            deviations = tf.broadcast_to(deviations, gaussian.mean.shape)
        arguments = tf.cast(x, tf.float32), gaussian.mean, deviations, seed
        return self.finish(x, self._convolve(patches.convolve_with_draws, *arguments))

    def _multiply_each(self, x: tf.Tensor, matrices: tf.Tensor) -> tf.Tensor:
        return self._convolve(patches.convolve_each, x, matrices)

    def _convolve(self, fill: kernel_ops.Fill, x: tf.Tensor, *others: tf.Tensor) -> tf.Tensor:
        x, places, positions = self._taps(x)
        filters = self.layer.filters
        outputs = kernel_ops.on_patches(fill, x, places, *others, shape=(len(places), filters))
        return tf.reshape(outputs, (-1, *positions, filters))

    def _taps(self, x: tf.Tensor) -> tuple[tf.Tensor, np.ndarray, tuple[int, ...]]:
        """Return the input with its shape known, each position's places in it, and their layout."""
        own = x.shape[1:]
        if not own.is_fully_defined():
            known = next(shape for shape in self._probed_shapes if own.is_compatible_with(shape))
            x = tf.ensure_shape(x, [None, *known])
        places = self._places(*x.shape[1:])
        return x, places.reshape(-1, places.shape[-1]), places.shape[4 - x.shape.rank : 2]

    def _find_places(self, *shape: int) -> np.ndarray:
        """Return, for each position of the filter, the places of its taps in a flat input.

        Extracting patches is slow, so it is done once, on an input whose values count up from 1.
        """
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

    def __init__(self, layer: Layer, inputs: Sequence[tf.Tensor]) -> None:
        super().__init__(layer, inputs)
        self._is_batch_norm = isinstance(layer, keras.layers.BatchNormalization)
        self._logarithmic = not (self._is_batch_norm and layer.scale)

    def read(self, layer: Layer) -> np.ndarray:
        """Return the scales and the shifts that the layer applies in inference, as two rows."""
        if self._is_batch_norm:
            mean, variance = _flat(layer.moving_mean), _flat(layer.moving_variance)
            gamma = _flat(layer.gamma) if layer.scale else 1
            beta = _flat(layer.beta) if layer.center else 0
            scale = gamma / np.sqrt(variance + layer.epsilon)
            shift = beta - mean * scale
        else:
            mean, variance = _flat(layer.mean), _flat(layer.variance)
            # A constant column becomes zero at any scale, and a huge one would amplify the noise.
            scale = np.minimum(np.where(variance > 0, variance, 1) ** -0.5, _LARGEST_SCALE)
            shift = -mean * scale
        return np.stack([np.log(scale) if self._logarithmic else scale, shift])

    def write(self, layer: Layer, matrix: np.ndarray) -> None:
        """Give `layer` statistics and weights with which it applies these scales and shifts."""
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
        """Return a batch normalisation's rows each in a random order, and others as they are."""
        return rng.permuted(matrix, axis=1) if self._is_batch_norm else matrix

    def transform(self, x: tf.Tensor, weights: tf.Tensor) -> tf.Tensor:
        """Return the inputs scaled and shifted, by one matrix or by one for each example."""
        axes = {axis % x.shape.rank for axis in tf.nest.flatten(self.layer.axis)}
        shape = [-1, *(x.shape[axis] if axis in axes else 1 for axis in range(1, x.shape.rank))]
        scale, shift = (tf.reshape(row, shape) for row in tf.unstack(weights, axis=-2))
        return x * self._scale(scale) + shift

    def _scale(self, row: np.ndarray | tf.Tensor) -> tf.Tensor:
        return tf.minimum(tf.exp(row), _LARGEST_SCALE) if self._logarithmic else row


def noisy_layer_for(layer: Layer, inputs: Sequence[tf.Tensor]) -> NoisyLayer:
    """Return the noisy form of a layer. `inputs` has the probe's input for each use of it."""
    kind = type(layer)
    if kind in _NORMALISERS and not getattr(layer, "invert", False):
        return NoisyNormaliser(layer, inputs)
    if any(isinstance(part, _NORMALISERS) for part in compat.parts_of(layer)):
        raise UserError(
            f"Layer {layer_label(layer)} holds learnt statistics that cannot be folded into a "
            "scale and a shift, so the bound cannot put noise on them. Use Keras's own "
            f"normalising layers, or freeze this one and give it in {argument('prior')}."
        )
    arrays = model_graph.weights_of(layer)
    if any(array.dtype.kind != "f" for array in arrays):
        raise UserError(
            f"Layer {layer_label(layer)} has whole-number weights, and the bound can put noise "
            "only on floats. Store them as floats."
        )
    # Adapters, quantisation and mixed precision change the computation that we would repeat.
    usual_arrays = 2 if getattr(layer, "use_bias", False) else 1
    if len(arrays) == usual_arrays and layer.compute_dtype == "float32":
        if kind is keras.layers.Dense:
            return NoisyLinear(layer, inputs)
        if _is_plain_convolution(layer, inputs):
            return NoisyConvolution(layer, inputs)
    return NoisyLayer(layer)


def _is_plain_convolution(layer: Layer, inputs: Sequence[tf.Tensor]) -> bool:
    return (
        type(layer) in (keras.layers.Conv1D, keras.layers.Conv2D)
        and layer.groups == 1
        and layer.data_format == "channels_last"
        and {x.shape.rank for x in inputs} == {layer.rank + 2}
    )


def _as_pair(values: Sequence[int]) -> tuple[int, ...]:
    """Return a setting for height and width. One dimension counts as an image of one row."""
    return (1, *values) if len(values) == 1 else tuple(values)


def first_input(args: Args, kwargs: Kwargs) -> Nested:
    """Return the first argument of a layer's call, whether it came by position or by name."""
    return args[0] if args else kwargs.get("inputs")


def _by_example(x: tf.Tensor, rows: tf.Tensor) -> tf.Tensor:
    """Return the rows grouped by the example of `x` that they belong to."""
    return tf.reshape(rows, (tf.shape(x)[0], -1, rows.shape[-1]))


def _flat(values: np.ndarray | tf.Tensor) -> np.ndarray:
    return np.array(values).astype(np.float64).ravel()
