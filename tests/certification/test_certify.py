import json
import math
import tracemalloc

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import layers
from scipy import optimize, stats

from thesis_repro import certify
from thesis_repro.bounds import choices
from thesis_repro.bounds.unions import event_count
from thesis_repro.certification.pac_bayes import given_priors
from thesis_repro.certification.verify import check_ledgers
from thesis_repro.gibbs import search
from thesis_repro.gibbs.keras_engine import Plan
from thesis_repro.networks.graph.copying import copy_model


def bounds(result):
    return [certificate.bound for certificate in result.certificates]


def inverse(risk, budget):
    def excess(p):
        return stats.entropy([risk, 1 - risk], [p, 1 - p]) - budget

    return optimize.brentq(excess, risk + 1e-12, 1 - 1e-12, xtol=1e-13)


def test_every_number_equals_a_calculation_by_hand(case, zoo, rng):
    model, start, x, y = case
    holdout = zoo.task(200, rng)
    own, *gibbs = (result := certify(model, x, y, init=start, holdout=holdout)).certificates
    errors = np.sum(zoo.predicted(model, holdout[0]) != holdout[1])
    assert own.bound == pytest.approx(stats.beta.ppf(1 - 0.025, errors + 1, 200 - errors))
    assert {c.inputs["posterior"] for c in gibbs} == {"isotropic", "diagonal", "skfac", "kronecker"}
    shift = np.vstack(model.get_weights()) - np.vstack(start.get_weights())
    for certificate, posterior in zip(gibbs, result.posteriors, strict=True):
        (covariance,), (prior,) = (
            posterior.stored.gaussian.covariances,
            certificate.inputs["prior_variances"],
        )
        left = np.eye(5) if covariance.input_basis is None else covariance.input_basis
        right = np.eye(3) if covariance.output_basis is None else covariance.output_basis
        basis = np.kron(left, right).astype(float)
        full = basis * np.broadcast_to(covariance.variances, (5, 3)).ravel() @ basis.T / prior
        kl = (np.trace(full) - 15 - np.linalg.slogdet(full)[1] + np.sum(shift**2) / prior) / 2
        assert certificate.kl == pytest.approx(kl, rel=1e-5)
        # Two kinds of certificate; four estimates; no frozen layer; 68 prior variances.
        risk = inverse(certificate.empirical_risk, math.log(2 * 4 / 0.01) / 30_000)
        expected = inverse(risk, (kl + math.log(2 * math.sqrt(300) * 2 * 2 * 68 / 0.04)) / 300)
        assert certificate.bound == pytest.approx(expected, rel=1e-5)
    assert gibbs[0].bound < 0.3
    assert not (result.warnings or result.advice)


def test_the_declared_priors_have_weights_that_add_up_to_at_most_one():
    grid, layers_ = choices.PRIOR_VARIANCES, 4
    shared = len(grid) / event_count("sample", choices.variance_unions([grid[0]] * 2))
    own = len(grid) ** 2 / event_count("sample", choices.variance_unions(grid[:2]))
    assert shared + own == pytest.approx(1)
    subsets = ([i for i in range(layers_) if bits >> i & 1] for bits in range(2**layers_))
    assert sum(1 / event_count("sample", choices.frozen_unions(s, layers_)) for s in subsets) <= 1
    for variance in (grid[-1] * 2, (grid[3] + grid[4]) / 2):
        with pytest.raises(ValueError, match="not on its declared grid"):
            choices.variance_unions([variance])


def test_a_prior_leaves_its_rows_out_of_n_and_out_of_the_bound(case):
    model, start, x, y = case
    rows = np.arange(0, 300, 2)
    result = certify(model, x, y, prior=start, prior_rows=rows)
    assert [c.n for c in result.certificates] == [150] * 5
    assert result.certificates[0].inputs["covers"] == "prior"
    x[rows] += 0.25
    assert bounds(certify(model, x, y, prior=start, prior_rows=1 - np.arange(300) % 2)) == bounds(
        result
    )


def test_every_kind_at_once_fits_in_delta(case, zoo, rng):
    model, start, x, y = case
    given = {"init": start, "prior": start, "prior_rows": range(100), "holdout": zoo.task(50, rng)}
    result = certify(model, x, y, delta=0.01, **given)
    assert sorted({c.n for c in result.certificates}) == [50, 200, 300]
    assert sum(sum(c.delta_parts.values()) for c in result.certificates) <= 0.01
    assert not any(check.failure for check in check_ledgers(result.to_dict()))


def test_only_the_searchs_favourite_gets_the_longest_estimate(zoo, rng):
    start = zoo.chain((4,), keras.layers.Dense(3))
    model = zoo.randomise(copy_model(start), rng)
    x = zoo.inputs_for(model, 2000, rng)
    result = certify(model, x, zoo.predicted(model, x), init=start)
    favourite, *_ = min(result.details["screened"], key=lambda trial: trial[2])
    samples = {each.inputs["posterior"]: each.mc_samples for each in result.certificates}
    assert samples.pop(favourite) == 150_000
    assert [*samples.values()] == [50_000] * 3
    assert not any(check.failure for check in check_ledgers(result.to_dict()))


@pytest.mark.parametrize("name", ["normalised", "residual", "recurrent"])
def test_a_model_of_any_kind_is_certified_and_left_as_it_was(name, zoo, rng):
    start = getattr(zoo, name)()
    model = zoo.randomise(copy_model(start), rng)
    x = zoo.inputs_for(model, 30, rng)
    before = model.get_weights(), json.dumps(model.get_config(), default=str)
    result = certify(model, x, zoo.predicted(model, x), init=start, repeats="independent")
    assert all(map(np.array_equal, before[0], model.get_weights()))
    assert json.dumps(model.get_config(), default=str) == before[1]
    best = result.certificates[0]
    assert best.inputs["frozen"] == []  # an adapted Normalization layer pays, though it is in init
    assert best.mc_samples == best.inputs["passes"] * 30 // best.inputs["block"]
    assert not any(check.failure for check in check_ledgers(result.to_dict()))
    assert result.posterior.predict(x).shape == (30,)


@pytest.mark.parametrize(
    "head",
    [
        lambda: [layers.Dense(1)],
        lambda: [layers.Dense(1, "sigmoid")],
        lambda: [layers.Dense(1, "sigmoid"), layers.Activation("linear")],
        lambda: [layers.Dense(1), layers.Activation("sigmoid"), layers.Flatten()],
    ],
)
def test_one_output_is_cut_where_its_activation_says(head, zoo, rng):
    model = zoo.chain((4,), *head())
    model.set_weights([np.array([[-0.1], [0.1], [0], [0]]), np.zeros(1)])
    (x, y), holdout = zoo.task(100, rng, 2), zoo.task(100, rng, 2)
    result = certify(model, x, y, holdout=holdout)
    assert result.certificates[0].empirical_risk == np.mean(
        (holdout[0][:, 1] > holdout[0][:, 0]) != holdout[1]
    )
    assert result.certificates[1].bound < 0.45


def test_a_layer_is_free_only_if_all_of_it_equals_the_priors(zoo, rng):
    start = zoo.chain((4,), layers.Dense(4), layers.BatchNormalization(), layers.Dense(3))
    model = copy_model(start)
    model.layers[1].moving_mean.assign(np.full(4, 0.1, np.float32))
    model.layers[2].set_weights([rng.normal(size=(4, 3)), np.ones(3)])
    model.trainable = False
    x = zoo.inputs_for(model, 40, rng)
    best = certify(model, x, zoo.predicted(model, x), init=start).certificates[0]
    assert (best.inputs["frozen"], len(best.inputs["noisy_layers"])) == ([0], 2)


def test_data_in_any_form_gives_the_same_certificates(case):
    model, start, x, y = case
    names = np.array(["ant", "bee", "cow"])[y]
    pairs = tf.data.Dataset.from_tensor_slices
    forms = [
        (x.astype(float).tolist(), y[:, None].astype(float)),
        (pairs((x, np.eye(3)[y])),),
        (pairs((x, names)).batch(7).filter(lambda *_: True),),
    ]
    expected = certify(model, x, y, init=start).certificates
    for form in forms:
        assert certify(model, *form, init=start).certificates == expected
    assert bounds(certify(model, x, y, init=start, seed=1)) != [c.bound for c in expected]


def spoil(array, place, value):
    changed = array.astype(float)
    changed[place] = value
    return changed


def endless(x, y):
    return tf.data.Dataset.from_tensor_slices((x, y)).repeat()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda m, s, x, y: {"x": spoil(x, (17, 2), np.nan)}, "NaN in row 17"),
        (lambda m, s, x, y: {"x": spoil(x, (3, 0), 1e60)}, "row 3"),
        (lambda m, s, x, y: {"x": x[:, :3]}, r"shape \(3,\), but the model takes \(4,\)"),
        (lambda m, s, x, y: {"y": y[:-1]}, "300 inputs and 299 labels"),
        (lambda m, s, x, y: {"y": spoil(y, 5, 3)}, "label 3 in row 5"),
        (lambda m, s, x, y: {"y": spoil(y, 5, 0.5)}, "label 0.5 in row 5"),
        (lambda m, s, x, y: {"y": np.eye(3)[y] * 0.9}, "not one-hot"),
        (
            lambda m, s, x, y: {"y": np.array(["a", "b", "b"])[y]},
            "3 classes, but the labels name 2",
        ),
        (lambda m, s, x, y: {"y": None}, "arrays x and y"),
        (lambda m, s, x, y: {"x": endless(x, y), "y": None}, "infinite"),
        (lambda m, s, x, y: {"x": np.broadcast_to(x[0], (10**8, 4))}, "beyond the limits"),
        (lambda m, s, x, y: {"holdout": (x[7:9].astype(float), y[:2])}, "row 0 is training row 7"),
        (lambda m, s, x, y: {"init": m}, "equal the trained ones"),
        (
            lambda m, s, x, y: {"init": keras.Sequential([keras.Input((4,)), layers.Dense(2)])},
            "another architecture",
        ),
        (lambda m, s, x, y: {"init": s.get_weights()}, "must be a model"),
        (lambda m, s, x, y: {"prior": s}, "go together"),
        (lambda m, s, x, y: {"prior": s, "prior_rows": [0, 1, 300]}, "from 0 to 299"),
        (lambda m, s, x, y: {"prior": s, "prior_rows": (0, 150)}, "For a range"),
        (lambda m, s, x, y: {"prior": s, "prior_rows": range(300)}, "every row"),
        (lambda m, s, x, y: {"delta": 1}, "above 0 and below 1"),
    ],
)
def test_a_mistake_is_named(change, message, case):
    model, _, x, y = case
    with pytest.raises(ValueError, match=message):
        certify(**{"model": model, "x": x, "y": y} | change(*case))


def test_a_checkpoint_is_not_taken_for_initial_weights(case):
    model, start, x, y = case
    start.set_weights([0.9 * weights for weights in model.get_weights()])
    with pytest.raises(ValueError, match="checkpoint"):
        certify(model, x, y, init=start)


def test_a_layer_that_training_may_have_changed_in_the_prior_too_is_caught(case, zoo):
    keras.utils.set_random_seed(0)  # a start that is right by luck is refused for that instead
    base = layers.Dense(4, name="culprit")
    start, model = (zoo.chain((4,), base, layers.Dense(3)) for _ in range(2))
    with pytest.raises(ValueError, match="share the trainable layer 'culprit'"):
        certify(model, *case[2:], init=start)
    with pytest.raises(ValueError, match="'culprit' .Dense. is trainable.*untrained_init"):
        certify(model, *case[2:], init=copy_model(start))
    vouched = certify(model, *case[2:], init=copy_model(start), assume="untrained_init")
    assert vouched.posterior.certificate.inputs["assume"] == ["untrained_init"]


def test_a_prior_that_was_normalised_on_every_row_is_refused(case, zoo):
    *_, x, y = case
    adapted = layers.Normalization(name="culprit")
    adapted.adapt(x)
    prior, model = (zoo.chain((4,), layers.Flatten(), adapted, layers.Dense(3)) for _ in range(2))
    with pytest.raises(ValueError, match="'culprit'.*adapted on all"):
        certify(model, x, y, prior=prior, prior_rows=range(100))


class Restless(layers.Layer):
    def build(self, shape):
        self.calls = self.add_weight(name="calls", shape=(), initializer="zeros", trainable=False)

    def call(self, x):
        self.calls.assign_add(1.0)
        return x


@pytest.mark.parametrize(
    "body",
    [
        lambda x: layers.Dropout(0.5, name="culprit")(x, training=True),
        lambda x: layers.Lambda(lambda z: z - tf.reduce_mean(z, 0), name="culprit")(x),
        lambda x: layers.Lambda(lambda z: z + tf.random.normal(tf.shape(z)), name="culprit")(x),
        lambda x: Restless(name="culprit")(x),
        lambda x: layers.Discretization([0.0], output_mode="count", name="culprit")(x),
        lambda x: layers.Flatten()(
            layers.TimeDistributed(layers.BatchNormalization(), name="culprit")(
                layers.Reshape((2, 2))(x)
            )
        ),
    ],
)
def test_what_cannot_be_certified_is_refused_by_its_layer(body, case):
    inputs = keras.Input((4,))
    model = keras.Model(inputs, layers.Dense(3)(body(inputs)))
    before = model.get_weights()
    with pytest.raises(ValueError, match="'culprit'"):
        certify(model, *case[2:])
    assert all(map(np.array_equal, before, model.get_weights()))


def test_a_model_beyond_the_limit_still_gets_its_holdout_bound(case, zoo, rng, monkeypatch):
    model, _, x, y = case
    monkeypatch.setattr(given_priors, "MAX_NOISY_WEIGHTS", 10)
    with pytest.raises(ValueError, match="15 weights"):
        certify(model, x, y)
    with pytest.warns(UserWarning, match="no PAC-Bayes bound"):
        result = certify(model, x, y, holdout=zoo.task(50, rng))
    assert [c.method for c in result.certificates] == ["holdout"]


def test_odd_data_gets_notes_and_a_vacuous_bound_gets_advice(case):
    model, start, x, y = case
    x[9], order = x[2], np.argsort(y, kind="stable")
    with pytest.warns(UserWarning):
        result = certify(model, -x, y, holdout=(-x[:20], y[:20]), allow_overlap=True)
    for words in ("preprocessing", "so n is 299", "20 held-out rows"):
        assert any(words in text for text in result.warnings)
    assert result.certificates[0].bound == 1
    assert "no better than chance" in result.advice[0]
    with pytest.raises(ValueError, match="the rest of the data has another mix of classes"):
        certify(model, x[order], y[order], prior=start, prior_rows=range(100))


def test_memory_does_not_grow_with_the_data(zoo, rng, monkeypatch):
    # Tracing allocations is slow, and the search sees only a subset of a fixed size.
    monkeypatch.setattr(search, "DENSE_EFFORT", search.Effort(100, 1, 0))
    monkeypatch.setattr(
        "thesis_repro.certification.with_training_data.default_plan", lambda *_: Plan(1)
    )
    model, peaks = zoo.chain((500,), layers.Dense(2)), []
    # With two chunks at once, the peak depends on whether their peaks happen to coincide.
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    x = rng.integers(256, size=(50_000, 500), dtype=np.uint8)
    y = zoo.predicted(model, x.astype(np.float32))
    for count in (10_000, 50_000):
        tracemalloc.start()
        certify(model, x[:count], y[:count])
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    # A copy of the extra rows would take 20 MB as bytes, and 80 MB as floats.
    assert peaks[1] - peaks[0] < 10e6
