"""Numbers that reach the output without noise. Labels are random, so the true error is 50%."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import layers

from thesis_repro import certify, load_posterior, train
from thesis_repro.certification.checks import untrained_init, weight_coverage
from thesis_repro.cli.main import main
from thesis_repro.networks.graph.copying import copy_model
from thesis_repro.predictors.keras_model import KerasPredictor

pytestmark = [pytest.mark.usefixtures("brief"), pytest.mark.filterwarnings("ignore::UserWarning")]

WIDTH, OPS = 120, getattr(keras, "ops", tf)


@pytest.fixture
def noise(rng):
    """Random labels, a kernel that has memorised them, and more of the same data."""
    x, y = rng.normal(size=(160, WIDTH)).astype(np.float32), rng.integers(2, size=160)
    kernel = (np.linalg.pinv(x[:100]) @ (10 * np.eye(2)[y[:100]] - 5)).astype(np.float32)
    return x[:100], y[:100], kernel, (x[100:], y[100:])


def beside(extra, kernel=None):
    """A Dense layer that hardly matters, and something else."""
    inputs, dense = keras.Input((WIDTH,)), layers.Dense(2, name="dense")
    faint = 1e-3 * dense(inputs)
    if kernel is not None:
        dense.kernel.assign(kernel)
    return keras.Model(inputs, faint + extra(inputs, dense))


def tied(x, dense):
    return OPS.matmul(x, dense.kernel)


def closure(array):
    return lambda x, _: layers.Lambda(lambda z: tf.matmul(z, array), (2,), name="culprit")(x)


def test_tied_weights_get_only_the_holdout_bounds(noise):
    x, y, kernel, holdout = noise
    model, start = beside(tied, kernel), beside(tied)
    for call in (certify, train, lambda *given: certify(*given, init=start)):
        with pytest.raises(ValueError, match="tied to another layer|outside their layer"):
            call(model, x, y)
    result = certify(model, x, y, prior=start, prior_rows=range(50), holdout=holdout)
    assert [c.inputs["covers"] for c in result.certificates] == ["model", "prior"]
    assert result.certificates[0].empirical_risk == np.mean(
        (holdout[0] @ kernel).argmax(axis=1) != holdout[1]
    )
    assert any("no PAC-Bayes bound" in text for text in result.warnings)


def test_a_prior_that_reads_the_trained_weights_gets_no_holdout_bound(noise):
    x, y, kernel, _ = noise
    model = beside(tied, kernel)
    twin = beside(tied, kernel).get_layer("dense")  # as after a trip from another backend
    readers = [lambda z, _: tied(z, model.get_layer("dense")), lambda z, _: tied(z, twin)]
    for reader in (*readers, closure(kernel)):
        with pytest.raises(ValueError, match="reads the model's trained weights"):
            certify(model, x, y, prior=beside(reader), prior_rows=[])


def test_a_learnt_constant_must_be_the_priors(noise, rng):
    x, y, kernel, _ = noise
    model, other = beside(closure(kernel)), rng.normal(size=kernel.shape).astype(np.float32)
    refusals = {
        "may have been learnt": lambda: certify(model, x, y),
        "`init` does not have it": lambda: certify(model, x, y, init=beside(closure(other))),
        "fits the labels whatever": lambda: certify(model, x, y, init=beside(closure(kernel))),
        "cannot be reset": lambda: train(model, x, y),
        "is a copy of weights of 'dense'": lambda: train(beside(closure(kernel), kernel), x, y),
    }
    for message, call in refusals.items():
        with pytest.raises(ValueError, match=rf"shape \(120, 2\) in 'culprit'.*{message}"):
            call()


def test_train_tells_a_learnt_projection_from_a_random_one(noise, zoo, rng):
    x, y, kernel, _ = noise

    def projecting(array):
        project = layers.Lambda(lambda z: tf.matmul(z, array), (2,))
        return zoo.chain((WIDTH,), project, layers.Dense(2))

    with pytest.raises(ValueError, match="cannot be reset"):
        train(projecting(kernel), x, y)
    result = train(projecting(rng.permutation(kernel)), x + y[:, None], y, prior_kind="init")
    assert "constant array of shape (120, 2)" in result.warnings[0]


def test_many_single_numbers_count_as_an_array(noise):
    x, y, kernel, _ = noise
    spelt = layers.Lambda(
        lambda z: sum(float(w) * z[:, i, None] for i, w in enumerate(kernel[:, 1])), (1,)
    )
    with pytest.raises(ValueError, match="may have been learnt"):
        certify(beside(lambda z, _: spelt(z)), x, y)


def test_an_innocent_constant_and_a_frozen_body_are_named_first(case, zoo):
    *_, x, y = case
    shift = layers.Lambda(lambda z: z - np.arange(4, dtype=np.float32), name="shift")
    start = zoo.chain((4,), shift, layers.Dense(5, trainable=False, name="body"), layers.Dense(3))
    model = copy_model(start)
    model.layers[-1].bias.assign(np.arange(3, dtype=np.float32))
    for result in (certify(model, x, y, init=start), train(model, x, y)):
        opening = " ".join(str(result).split("\n\n")[1:3])
        assert "frozen weights" in opening and "'body'" in opening and "'shift'" in opening
        assert len([text for text in result.warnings if "never have seen" in text]) == 2


def test_train_cannot_start_from_a_learnt_initialiser(noise, zoo):
    x, y, kernel, _ = noise
    preset = keras.initializers.Constant(kernel.tolist())
    with pytest.raises(ValueError, match="have been trained"):
        train(zoo.chain((WIDTH,), layers.Dense(2, kernel_initializer=preset)), x, y)


def test_python_code_in_the_graph_is_refused(case, zoo):
    def hidden(z):
        return tf.ensure_shape(tf.numpy_function(np.abs, [z], tf.float32, False), z.shape)

    with pytest.raises(ValueError, match="'culprit'.*runs PyFunc"):
        certify(
            zoo.chain((4,), layers.Lambda(hidden, (4,), name="culprit"), layers.Dense(3)), *case[2:]
        )


def test_behaviour_shows_a_difference_that_is_no_constant(case, zoo):
    def picking(order):
        return zoo.chain(
            (4,), layers.Lambda(lambda z: tf.gather(z, order, axis=1)), layers.Dense(3)
        )

    with pytest.raises(ValueError, match="and `init` differ in more than weights"):
        certify(picking([2, 0, 1]), *case[2:], init=picking([0, 1, 3]))


def test_randomness_that_only_training_uses_is_no_obstacle(zoo):
    parts = layers.RandomCrop(5, 5), layers.Reshape((5, 5)), layers.GRU(2, dropout=0.5)
    classifier = KerasPredictor(zoo.chain((5, 5, 1), *parts))
    assert (
        weight_coverage.account_for(classifier, classifier.blank_inputs([(5, 5, 1)])).arrays == []
    )


def test_a_folder_from_before_the_guards_does_not_load_or_verify(noise, tmp_path, monkeypatch):
    x, y, kernel, _ = noise
    model = beside(lambda z, _: layers.Rescaling(kernel[:, 1].tolist())(z)[:, :2])
    with monkeypatch.context() as patch:
        patch.setattr(weight_coverage, "require_priors_constants", lambda *_: None)
        certify(model, x, y).save(tmp_path)
    with pytest.raises(ValueError, match="is not proved.*may have been learnt"):
        load_posterior(tmp_path, model)
    model.save(str(tmp_path / "given.keras"))
    np.savez(tmp_path / "data.npz", x=x, y=y)
    flags = f"--model={tmp_path / 'given.keras'}", f"--data={tmp_path / 'data.npz'}", "--allow_code"
    assert main(["verify", str(tmp_path), *flags]) == 1


def test_an_early_checkpoint_is_refused_and_fresh_draws_are_not(zoo, rng):
    x, y = rng.normal(size=(400, 500)).astype(np.float32), rng.integers(2, size=400)
    kernel = np.linalg.pinv(x) @ (2 * np.eye(2)[y] - 1)
    model, start = (zoo.chain((500,), layers.Dense(2, use_bias=False)) for _ in range(2))
    model.set_weights([kernel])
    start.set_weights([0.6 * kernel + rng.normal(0, 0.1, kernel.shape)])
    assert np.mean(zoo.predicted(start, x) != y) > 0.3
    with pytest.raises(ValueError, match="random initialisations.*`prior`"):
        certify(model, x, y, init=start)
    # Here a fresh draw is often far better than chance, by luck.
    model, start = zoo.solver(rng)
    network, examples = zoo.stochastic(model, *zoo.task(2000, rng))
    for seed in range(100):
        weights = [np.vstack([rng.normal(size=(4, 3)), np.zeros(3)]).astype(np.float32)]
        untrained_init.require_untrained(network, weights, examples, [], seed)


def test_a_trained_body_under_a_new_head_is_no_init(zoo, rng):
    x, y = rng.normal(size=(400, 500)).astype(np.float32), rng.integers(2, size=400)
    body = np.linalg.pinv(x) @ (np.outer(2 * y - 1, [1, 1]) + rng.normal(size=(400, 2)))
    parts = (layers.Dense(2, use_bias=False), layers.Dense(1, use_bias=False))
    start = zoo.chain((500,), *parts)
    start.set_weights([body, np.array([[1], [-1]])])  # a head that cancels what the body knows
    model = copy_model(start)
    model.set_weights([1.1 * body, np.array([[1], [1]])])
    with pytest.raises(ValueError, match="random initialisations"):
        certify(model, x, y, init=start)


def test_large_statistics_do_not_make_an_honest_init_differ(case, zoo):
    *_, x, y = case
    scaler = layers.Normalization(mean=400, variance=1e-4, axis=None)
    start = zoo.chain((4,), scaler, layers.Dense(3, kernel_initializer="zeros"), layers.Softmax())
    start.layers[1].kernel.assign(np.full((4, 3), [1, -1, 0], np.float32))
    model = zoo.randomise(copy_model(start), np.random.default_rng(0))
    assert certify(model, 400 + 0.01 * x, y, init=start).posteriors


def test_a_renormalising_layer_can_be_sampled(case, zoo):
    model = zoo.chain((4,), layers.BatchNormalization(renorm=True), layers.Dense(3))
    posterior = certify(model, *case[2:]).posterior
    network, x = posterior.network, case[2][:5]
    weights = posterior.stored.gaussian.sample(np.random.default_rng(0))
    expected = network.outputs_at(weights, network.features([x]))
    np.testing.assert_allclose(posterior.sample(0)(x), expected, atol=1e-4)


class Binning(layers.Layer):
    """A user's own layer, with Keras's bins inside it."""

    def __init__(self, **options):
        super().__init__(**options)
        self.bins = layers.Discretization([0.0, 1.0])

    def call(self, x):
        return tf.cast(self.bins(x), tf.float32)


def test_bins_inside_a_layer_of_the_users_own_are_refused(zoo):
    classifier = KerasPredictor(zoo.chain((4,), Binning(), layers.Dense(3)))
    with pytest.raises(ValueError, match="Binning. has a vocabulary or bins inside it"):
        weight_coverage.account_for(classifier, classifier.blank_inputs([(4,)]))


def test_a_model_that_cannot_be_traced_has_no_account_and_may_still_be_a_prior(zoo, monkeypatch):
    def fail(*_):
        raise TypeError("a symbolic tensor has no value")

    monkeypatch.setattr(weight_coverage, "reads_of", fail)
    model, prior = KerasPredictor(zoo.dense()), KerasPredictor(zoo.dense())
    inputs = model.blank_inputs([(4,)])
    with pytest.raises(ValueError, match="cannot be traced.*: a symbolic tensor has no value"):
        weight_coverage.account_for(model, inputs)
    assert weight_coverage.require_own_numbers(prior, model, inputs) is None


def test_a_prior_may_share_a_constant_that_has_learnt_nothing(noise):
    zeros = np.zeros_like(noise[2])
    model = KerasPredictor(beside(closure(zeros), zeros))
    prior = KerasPredictor(beside(closure(zeros)))
    assert weight_coverage.require_own_numbers(prior, model, [noise[0][:4]]) is None
