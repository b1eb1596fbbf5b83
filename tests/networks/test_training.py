import keras
import numpy as np
import pytest
import tensorflow as tf

from thesis_repro.errors import UserError
from thesis_repro.lab.networks import starting_weights, trained_network
from thesis_repro.lab.problems import DataSettings, load_problem
from thesis_repro.lab.settings import MnistTraining
from thesis_repro.lab.workspace import Workspace
from thesis_repro.networks import mlp
from thesis_repro.networks.training import Minimiser


def train(folder, seed=0, size=1000, **settings):
    sections = [DataSettings(size, 500), MnistTraining(hidden=(16,), epochs=2, **settings)]
    space = Workspace(folder, seed=seed, sections=sections)
    return trained_network(space, load_problem(space, "mnist2"))


def test_plain_weights_and_the_keras_model_agree(tiny):
    weights, x, y = tiny
    model = mlp.build_model(weights)
    np.testing.assert_allclose(mlp.activations(weights, x)[-1], model(x), atol=1e-5)
    np.testing.assert_equal(mlp.join_biases(model.get_weights()), weights)
    assert mlp.error_rate(weights, x, y) == 0.1


@pytest.mark.parametrize("size", [0, 1, 960, 1001])
def test_logits_in_chunks_are_those_of_the_keras_model(tiny, size, rng):
    weights = tiny[0]
    x = rng.random((size, len(weights[0]) - 1), np.float32)
    np.testing.assert_allclose(mlp.logits_of(weights, x), mlp.build_model(weights)(x), atol=1e-5)


@pytest.mark.parametrize("value", [0, np.nan])
def test_ties_and_nan_are_errors(tiny, value):
    weights, x, y = tiny
    assert mlp.error_rate([np.full_like(layer, value) for layer in weights], x, y) == 1


def test_the_same_seed_gives_the_same_network(tmp_path):
    first, again, other = (train(tmp_path / str(i), seed) for i, seed in enumerate((0, 0, 1)))
    assert first.digest == again.digest != other.digest
    assert first.train_error < mlp.error_rate(first.initial, first.problem.x, first.problem.y)


def test_the_initial_weights_do_not_depend_on_the_data(tmp_path):
    spaces = [Workspace(tmp_path, sections=[DataSettings(size)]) for size in (100, 200)]
    np.testing.assert_equal(*(starting_weights(s, load_problem(s, "mnist10")) for s in spaces))


def test_divergence_is_named_and_not_cached(tmp_path):
    with pytest.raises(UserError, match="diverged.*`mnist_rate`"):
        train(tmp_path, rate=1e30)
    assert not list(tmp_path.glob("*.npz"))


def test_an_epoch_sees_each_example_once_and_each_step_has_its_own_seed(rng):
    visits, seeds = tf.Variable(tf.zeros(10)), []

    def loss(x, y, seed):
        tf.numpy_function(lambda value: seeds.append(tuple(value)), [seed], [])
        return -tf.reduce_sum(x * visits)

    Minimiser(loss, [visits], keras.optimizers.SGD(1.0)).run(
        np.eye(10, dtype=np.float32), np.zeros(10, np.int32), epochs=2, batch_size=3, rng=rng
    )
    assert visits.numpy().tolist() == [2] * 10
    assert len(set(seeds)) == 8
