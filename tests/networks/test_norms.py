import dataclasses

import keras
import numpy as np
import pytest
from keras import layers

import thesis_repro
from thesis_repro import LocallyConnected2D
from thesis_repro.ch1_spectral.convnet import build_convnet
from thesis_repro.networks import norms
from thesis_repro.networks.compat import KERAS_MAJOR


def alone(layer, shape):
    keras.utils.set_random_seed(0)
    return keras.Sequential([keras.Input(shape), layer])


def explicit_norms(model):
    """The three norms of the matrix that a linear model applies."""
    shape = model.input_shape[1:]
    size = np.prod(shape)
    matrix = model(np.eye(size).reshape(size, *shape)).numpy().reshape(size, -1).astype(float)
    return np.linalg.norm(matrix, 2), np.linalg.norm(matrix), np.linalg.norm(matrix, axis=0).sum()


def our_norms(model):
    (found,) = thesis_repro.spectral_complexity(model).layers.values()
    return dataclasses.astuple(found)


@pytest.mark.parametrize(
    ("make", "shape"),
    [
        (lambda: layers.Dense(4), (7,)),
        (lambda: LocallyConnected2D(3, (3, 2)), (7, 6, 2)),
        (lambda: LocallyConnected2D(1, 3), (3, 3, 2)),
        pytest.param(
            lambda: layers.LocallyConnected2D(3, 3),
            (6, 5, 2),
            marks=pytest.mark.skipif(KERAS_MAJOR > 2, reason="Keras 3 has no such layer"),
        ),
    ],
)
def test_exact_norms_equal_the_explicit_matrixs(make, shape):
    model = alone(make(), shape)
    assert our_norms(model) == pytest.approx(explicit_norms(model), rel=1e-5)


@pytest.mark.parametrize("padding", ["valid", "same"])
@pytest.mark.parametrize(("size", "strides"), [(3, 1), (3, 2), ((2, 4), 1)])
def test_a_convolutions_norms_against_the_explicit_matrix(padding, size, strides):
    model = alone(layers.Conv2D(3, size, strides, padding), (14, 13, 2))
    (operator, *rest), (true_operator, *true_rest) = our_norms(model), explicit_norms(model)
    assert true_operator <= operator <= true_operator * strides * 1.1
    assert rest == pytest.approx(true_rest, rel=1e-5)


def test_same_padding_needs_the_padded_transform():
    kernel = np.outer([-2, 1, -2], [-2, 1, -2]).reshape(3, 3, 1, 1)
    assert norms.convolution_norms(kernel, (3, 3), "same").operator >= 14.66
    assert norms.circular_norm(kernel, (3, 3)) == pytest.approx(9)


def test_a_kernel_of_ones_has_norm_9_not_3():
    assert norms.convolution_norms(
        np.ones((3, 3, 1, 1)), (8, 8), "valid"
    ).operator == pytest.approx(9)


def test_both_complexities_by_hand_through_a_nested_model():
    inner = keras.Sequential(
        [layers.Dense(2, "relu", name="first"), layers.Dropout(0.5)], name="inner"
    )
    model = keras.Sequential([keras.Input((2,)), inner, layers.Dense(2, "softmax", name="last")])
    model.set_weights([np.diag([3.0, 4.0]), np.ones(2), 2 * np.eye(2), np.ones(2)])
    found = thesis_repro.spectral_complexity(model)
    assert list(found.layers) == ["inner/first", "last"]
    assert found.neyshabur == pytest.approx(8 * np.sqrt(25 / 16 + 2))
    assert found.bartlett == pytest.approx(8 * ((7 / 4) ** (2 / 3) + 2 ** (2 / 3)) ** 1.5)


@pytest.mark.parametrize(
    ("make", "factor"),
    [
        (lambda: layers.Rescaling(1 / 255), 1 / 255),
        (lambda: layers.Rescaling(-3.0, offset=7.0), -3.0),
        (lambda: layers.Normalization(None, mean=5.0, variance=16.0), 1 / 4),
        (lambda: layers.Normalization(None, mean=5.0, variance=16.0, invert=True), 4.0),
    ],
)
def test_a_scaling_layer_counts_as_if_the_next_kernel_held_it(make, factor):
    def rest():
        return [layers.Flatten(), layers.Dense(5, "relu"), layers.Dense(3), layers.Softmax()]

    scaled = keras.Sequential([keras.Input((4, 4)), make(), *rest()])
    folded = keras.Sequential([keras.Input((4, 4)), *rest()])
    kernel, *others = scaled.get_weights()
    folded.set_weights([factor * kernel, *others])
    found, expected = map(thesis_repro.spectral_complexity, (scaled, folded))
    assert found.scale == pytest.approx(abs(factor))
    assert found.neyshabur == pytest.approx(expected.neyshabur, rel=1e-5)
    assert found.bartlett == pytest.approx(expected.bartlett, rel=1e-5)


def test_a_scale_for_each_channel_counts_as_the_largest():
    front = [layers.Rescaling([0.5, -2.0]), layers.ZeroPadding2D(), layers.GlobalMaxPooling2D()]
    model = keras.Sequential([keras.Input((3, 3, 2)), *front, layers.Dense(2)])
    model.set_weights([np.eye(2), np.zeros(2)])
    assert thesis_repro.spectral_complexity(model).neyshabur == pytest.approx(2 * np.sqrt(2))


def test_a_layer_of_zeros_has_no_complexity():
    found = thesis_repro.spectral_complexity(
        alone(LocallyConnected2D(2, 2, None, True, "zeros"), (3, 3, 1))
    )
    assert (found.neyshabur, found.bartlett) == (0, 0)


@pytest.mark.parametrize(
    "make",
    [
        lambda: layers.BatchNormalization(name="culprit"),
        lambda: layers.Conv2D(2, 3, dilation_rate=2, name="culprit"),
        lambda: layers.Conv2DTranspose(2, 3, name="culprit"),
        lambda: layers.Conv2D(2, 3, activation="exponential", name="culprit"),
        lambda: layers.Activation("softmax", name="culprit"),
        lambda: layers.MaxPool2D(3, strides=1, name="culprit"),
        lambda: layers.Dense(2, name="culprit"),
        lambda: layers.Rescaling(np.inf, name="culprit"),
        lambda: layers.Softmax(name="culprit"),
    ],
)
def test_a_layer_that_it_cannot_handle_is_named(make):
    model = keras.Sequential([keras.Input((8, 8, 2)), make(), layers.Flatten(), layers.Dense(2)])
    with pytest.raises(ValueError, match="cannot handle the layer 'culprit'"):
        thesis_repro.spectral_complexity(model)


def test_a_layer_used_twice_is_not_counted_once():
    shared = layers.Dense(4)
    with pytest.raises(ValueError, match="used twice"):
        thesis_repro.spectral_complexity(keras.Sequential([keras.Input((4,)), shared, shared]))


def test_the_thesis_network_has_42442_parameters(rng):
    assert build_convnet(layers.Conv2D, (32, 64), rng).count_params() == 42_442
