"""`train`: what may reach a prior, what each ledger pays, and what comes back."""

import json
import math

import keras
import numpy as np
import pytest
from keras import layers
from scipy import special

import thesis_repro
from thesis_repro import train
from thesis_repro.bounds import holdout_bound, kl_inverse
from thesis_repro.certification.learners.options import TrainingOptions
from thesis_repro.certification.train import learner_named
from thesis_repro.cli.main import main
from thesis_repro.data.arguments import Intake, prefix_split
from thesis_repro.predictors.keras_model import KerasPredictor

KINDS = ("init", "prefix", "private")


def weights(model):
    return np.concatenate([each.ravel() for each in model.get_weights()])


def prior_of(model, x, y, kind, seed=0):
    given = KerasPredictor(model)
    examples = Intake(given, None).examples(x, y, "x")
    options = TrainingOptions(kind, epochs=2)
    return learner_named(kind)(given, examples, options, seed, None).prior_model()


@pytest.fixture(scope="module")
def table(tmp_path_factory, zoo):
    """Each kind of prior with no options, on a table of 3,000 rows that is sorted by its label."""
    folder, (x, y) = tmp_path_factory.mktemp("table"), zoo.task(3000, np.random.default_rng(3))
    rows = [",".join([*map(str, x[row]), "abc"[y[row]]]) for row in np.argsort(y)]
    (folder / "data.csv").write_text("\n".join(["p,q,r,s,kind", *rows]))
    zoo.dense(activation="softmax").save(str(folder / "model.keras"))
    flags = [f"--model={folder / 'model.keras'}", f"--data={folder / 'data.csv'}", "--label=kind"]
    for kind in KINDS:
        assert main(["train", *flags, f"--prior_kind={kind}", f"--out={folder / kind}"]) == 0
    return folder, flags


def ledgers(folder):
    return json.loads((folder / "certificate.json").read_text())["certificates"]


@pytest.mark.parametrize("kind", KINDS)
def test_the_defaults_certify_a_small_table_and_the_bounds_hold(kind, table, zoo, rng):
    folder, flags = table
    assert main(["verify", str(folder / kind), *flags]) == 0
    *exact, gibbs = ledgers(folder / kind)
    x, y = zoo.task(20_000, rng)
    posterior = thesis_repro.load_posterior(folder / kind)
    assert np.mean(posterior.predict(x, seed=0) != y) < gibbs["bound"] < 0.16
    assert posterior.kl == pytest.approx(gibbs["kl"])
    assert gibbs["n"] == (1500 if kind == "prefix" else 3000)
    assert len(exact) == (kind != "init")
    for ledger in exact:
        model = keras.models.load_model(str(next((folder / kind).glob("model-*.keras"))))
        assert np.mean(zoo.predicted(model, x) != y) < ledger["bound"] < 0.16


def test_the_ledgers_equal_a_calculation_by_hand(table):
    def master(c, sample, monte_carlo):
        risk = kl_inverse(c["empirical_risk"], -math.log(monte_carlo) / c["mc_samples"])
        nats = c["kl"] + c["max_information"] + math.log(2 * math.sqrt(c["n"]) / sample)
        return pytest.approx(kl_inverse(risk, nats / c["n"]))

    (init,), (held, prefix), (exact, private) = (ledgers(table[0] / kind) for kind in KINDS)
    grids = len(set(init["inputs"]["prior_variances"]))
    assert init["bound"] == master(init, 0.04 / (2 * 68**grids), 0.01)
    assert prefix["bound"] == master(prefix, 0.02, 0.005)
    assert held["bound"] == holdout_bound(round(1500 * held["empirical_risk"]), n=1500, delta=0.025)
    assert private["bound"] == master(private, 0.00125 / 68, 0.005)
    assert private["max_information"] == exact["max_information"] > 0
    budget = (exact["max_information"] - math.log(0.00125)) / 3000
    assert exact["bound"] == pytest.approx(kl_inverse(exact["empirical_risk"], budget))


def test_examples_outside_the_prefix_do_not_reach_the_prior(zoo, rng):
    parts = layers.Normalization(), layers.GaussianNoise(0.1), layers.Dense(5)
    model = zoo.chain(
        (4,), *parts, layers.BatchNormalization(), layers.Dropout(0.3), layers.Dense(3)
    )
    x, y = zoo.task(200, rng)
    rest = prefix_split(Intake(KerasPredictor(model), None).examples(x, y, "x"), 100, 0)[1].rows
    first = prior_of(model, x, y, "prefix")
    inside = np.setdiff1d(range(200), rest)
    np.testing.assert_allclose(np.ravel(first.layers[0].mean), x[inside].mean(axis=0), atol=1e-5)
    x[rest], y[rest] = 5 - x[rest], 0
    np.testing.assert_array_equal(weights(prior_of(model, x, y, "prefix")), weights(first))
    y[inside[0]] = (y[inside[0]] + 1) % 3
    assert not np.array_equal(weights(prior_of(model, x, y, "prefix")), weights(first))


def test_features_on_disk_give_the_same_model(case, monkeypatch, brief):
    model, _, x, y = case
    first = train(model, x, y, epochs=2)
    for module in ("networks.graph.frozen_part", "certification.learners.prefix"):
        monkeypatch.setattr(f"thesis_repro.{module}.VALUES_IN_MEMORY", 100)
    assert train(model, x, y, epochs=2).certificates == first.certificates


def test_only_the_seed_and_frozen_layers_decide_the_initial_weights(zoo, rng):
    parts = layers.Dense(5, trainable=False), layers.BatchNormalization(), zoo.Gate()
    seeded = layers.Dense(3, kernel_initializer=keras.initializers.GlorotUniform(7))
    model, data = zoo.chain((4,), *parts, seeded), zoo.task(50, rng)
    first, frozen = prior_of(model, *data, "init"), model.layers[0].get_weights()
    zoo.randomise(model, rng).layers[0].set_weights(frozen)
    before = weights(model)
    np.testing.assert_array_equal(weights(prior_of(model, *data, "init")), weights(first))
    np.testing.assert_array_equal(first.get_weights()[0], frozen[0])
    np.testing.assert_array_equal(weights(model), before)
    assert not np.array_equal(weights(prior_of(model, *data, "init", seed=1)), weights(first))


def test_a_normalization_layer_that_saw_the_data_is_refused(zoo, rng):
    x, y = zoo.task(100, rng)
    adapted = layers.Normalization(name="scaler")
    adapted.adapt(x[:80])
    copied = layers.Normalization(mean=x.mean(axis=0), variance=x.var(axis=0), name="scaler")
    for layer in (adapted, copied):
        with pytest.raises(ValueError, match="'scaler'.* was adapted"):
            train(zoo.chain((4,), layer, layers.Dense(3)), x, y)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("name", "kind"), [("custom", "init"), ("residual", "prefix"), ("sequence", "private")]
)
def test_other_layers_learn_too(name, kind, zoo, rng, brief):
    model, y = getattr(zoo, name)(), rng.integers(2, size=400)
    x = zoo.inputs_for(model, 400, rng)
    x[..., 0] += np.expand_dims(4 * y - 2, tuple(range(1, x.ndim - 1)))
    result = train(model, x, y, prior_kind=kind, epochs={"private": 12, "prefix": 60}.get(kind))
    assert result.posterior.certificate.empirical_risk < 0.2
    assert result.posterior.kl == pytest.approx(result.posterior.certificate.kl)
    assert np.mean(zoo.predicted(result.model, x) != y) < 0.2


@pytest.mark.parametrize("kind", KINDS)
def test_random_labels_get_no_bound_below_chance(kind, zoo, rng, brief):
    x, y = rng.normal(size=(60, 100)), rng.integers(2, size=60)
    result = train(zoo.chain((100,), layers.Dense(1)), x, y, prior_kind=kind)
    assert min(each.bound for each in result.certificates) > 0.5
    assert "no better than chance" in result.advice[0]


def test_the_estimated_risk_is_that_of_whole_draws_of_the_posterior(zoo, rng, brief):
    x, y = rng.normal(size=(300, 6)) * np.arange(1, 7), rng.integers(2, size=300)
    x[:, 0] += 2 * y - 1
    posterior = train(zoo.chain((6,), layers.Dense(1)), x, y, prior_kind="init").posterior
    gaussian, rows = posterior.stored.gaussian, np.c_[x, np.ones(300)]
    (covariance,) = gaussian.covariances
    deviations = np.sqrt((rows @ covariance.input_basis) ** 2 @ covariance.variances)
    exact = special.ndtr((1 - 2 * y[:, None]) * (rows @ gaussian.mean[0]) / deviations).mean()
    drawn = np.mean([(rows @ gaussian.sample(rng)[0] > 0)[:, 0] != y for _ in range(3000)])
    assert posterior.certificate.empirical_risk == pytest.approx(exact, abs=0.008)
    assert drawn == pytest.approx(exact, abs=0.003)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("train --prior_kind=best", "one of init, picked, prefix, private"),
        ("train --prefix_fraction=1", "--prefix_fraction must be above 0"),
        ("train --prefix_fraction=0.9999", "leaves one part empty"),
        ("train --noise_multiplier=2", "only to --prior_kind=private"),
        ("train --epochs=0", "--epochs must be a whole number"),
        ("train --init=a.keras", "--init is for `certify`"),
        ("train --seeds=3", "only for `reproduce`"),
        ("certify --prior_kind=init", "are for `train`"),
    ],
)
def test_a_mistake_gets_its_cause(flags, message, table, tmp_path, capsys):
    assert main([*flags.split(), *table[1], f"--out={tmp_path}"]) == 2
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_trained_weights_cannot_slip_in_past_the_fresh_ones(zoo, rng):
    trained = layers.Dense(3)
    trained.build((None, 4))

    class Wrapper(layers.Layer):
        def __init__(self, inner, **kwargs):
            super().__init__(**kwargs)
            self.inner = inner

        def call(self, x):
            return self.inner(x)

        def get_config(self):
            return {**super().get_config(), "inner": self.inner}

    hidden = {
        "shares its weights": Wrapper(trained),
        "not among the model's weights": layers.Lambda(lambda x: trained(x), output_shape=(3,)),
    }
    for message, layer in hidden.items():
        with pytest.raises(ValueError, match=message):
            train(zoo.chain((4,), layer, layers.Dense(3)), *zoo.task(50, rng))


def test_an_embedding_of_floats_trains_and_a_frozen_inner_layer_is_kept(zoo, rng, brief):
    inner = layers.TimeDistributed(layers.Dense(3, trainable=False, name="kept"))
    model = zoo.chain((4,), layers.Embedding(6, 3), inner, layers.Flatten(), layers.Dense(2))
    x = np.transpose(np.unravel_index(rng.permutation(6**4)[:300], [6] * 4))
    result = train(model, x, x[:, 0] % 2)
    np.testing.assert_array_equal(weights(result.model.layers[1]), weights(inner))
    assert any("'kept'" in text for text in result.certificates[0].assumptions)
