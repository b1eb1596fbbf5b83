"""Every loss and each class, through `certify` and `train`."""

import math

import numpy as np
import pytest
from keras import layers
from scipy import stats

from thesis_repro import certify, load_posterior, train
from thesis_repro.bounds import kl_inverse
from thesis_repro.cli.main import main

pytestmark = [pytest.mark.usefixtures("brief"), pytest.mark.filterwarnings("ignore")]
COSTS = np.array([[0, 1, 4], [2, 0, 1], [8, 3, 0]])
MATRIX = str(COSTS.tolist())
PLAINLY = {
    "top_k:2": lambda out, y: np.argmin(out, axis=1) == y,
    MATRIX: lambda out, y: COSTS[y, out.argmax(axis=1)] / 8,
    "hamming": lambda out, y: (out > 0.5) != y,
    "absolute:2": lambda out, y: np.minimum(abs(out[:, 0] - y), 2) / 2,
    "tolerance:1": lambda out, y: abs(out[:, 0] - y) > 1,
}


def problem(name, zoo, rng):
    """A good model, its initial weights, a source of examples, and the loss written plainly."""
    outputs = {"hamming": 3, "absolute:2": 1, "tolerance:1": 1}.get(name)
    if not outputs:
        return *zoo.solver(rng), lambda n: zoo.task(n, rng), PLAINLY[name]
    start, model = (
        zoo.chain((4,), layers.Dense(outputs, "sigmoid" if outputs > 1 else None)) for _ in "ab"
    )
    start.set_weights([rng.normal(0, 0.1, (4, outputs)), np.zeros(outputs)])
    model.set_weights([np.eye(4, outputs), np.full(outputs, 0.01)])

    def source(n):
        x = rng.normal(0, 2, (n, 4)).astype(np.float32)
        y = x[:, :outputs] + rng.normal(0, 0.3, (n, outputs))
        return x, y > 0 if name == "hamming" else y[:, 0]

    return model, start, source, PLAINLY[name]


@pytest.mark.parametrize("name", PLAINLY)
def test_each_loss_gets_every_certificate_of_certify(name, zoo, rng, verified, tmp_path):
    model, start, source, plainly = problem(name, zoo, rng)
    (x, y), test, many = source(500), source(400), source(20_000)
    given = {"init": start, "holdout": test}
    if name != "tolerance:1":
        given["unlabelled"] = source(300)[0]
    result = certify(model, x, y, loss=name, draws=2, **given)
    assert verified(result, model, x, y, **given)["format"] == 3
    own, share = result.certificates[0], 0.05 / (len(given) + 1)
    risk = np.mean(plainly(np.array(model(test[0])), test[1]))
    assert own.empirical_risk == pytest.approx(risk, rel=1e-5)
    if name.startswith("to"):
        expected = stats.beta.isf(share, 400 * risk + 1, 400 * (1 - risk))
        assert own.bound == pytest.approx(expected, rel=1e-5)
    else:
        assert "betting" in own.inputs and own.bound < kl_inverse(risk, -math.log(share) / 400)
    for each in result.certificates:
        network = {"model": model, "draw": result.drawn}.get(each.inputs["covers"])
        if network:
            assert np.mean(plainly(np.array(network(many[0])), many[1])) < each.bound
    assert result.posterior.certificate.bound < 0.8 * result.details["chance"]
    shape = {"top_k:2": (5, 2), "hamming": (5, 3), MATRIX: (5,)}.get(name, (5, 1))
    assert load_posterior(tmp_path).predict(x[:5]).shape == shape


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("hamming", "prefix"),
        ("hamming", "private"),
        ("absolute:2", "init"),
        ("absolute:2", "prefix"),
    ],
)
def test_train_learns_the_other_tasks(name, kind, zoo, rng, verified):
    model, _, source, _ = problem(name, zoo, rng)
    x, y = source(2000)
    result = train(
        model, x, y, loss=name, prior_kind=kind, epochs=40 if kind == "init" else 8, rate=0.1
    )
    assert min(each.bound for each in result.certificates) < 0.6 * result.details["chance"]
    verified(result, model, x, y)


def test_a_regression_that_was_memorised_gets_no_useful_bound(zoo, rng):
    x, y = rng.normal(size=(60, 80)).astype(np.float32), rng.uniform(-1, 1, 60)
    model, start = (zoo.chain((80,), layers.Dense(1)) for _ in "ab")
    model.set_weights([np.linalg.lstsq(x, y[:, None], rcond=None)[0], np.zeros(1)])
    for rows in (np.arange(60), np.arange(600) % 60):
        jitter = rng.uniform(0, 1e-4, (len(rows), 80))
        data = x[rows] + jitter, y[rows] + jitter[:, 0]
        result = certify(model, *data, init=start, loss="absolute:1", draws=3)
        assert {each.n for each in result.certificates} == {60}
        assert min(each.bound for each in result.certificates) > 0.5
    with pytest.raises(ValueError, match="have been trained"):
        start.set_weights([0.9 * each for each in model.get_weights()])
        certify(model, x, y, init=start, loss="absolute:1")


@pytest.fixture
def rare(rng):
    y = (rng.random(3000) < 0.02).astype(int)
    return (rng.normal(size=(3000, 4)) + 2 * y[:, None] * np.eye(4)[0]).astype(np.float32), y


def test_a_model_that_misses_every_positive_is_found_out(rare, zoo, verified):
    (x, y), model = rare, zoo.chain((4,), layers.Dense(1, "sigmoid"))
    model.set_weights([np.zeros((4, 1)), np.full(1, -4)])
    opening = " ".join(str(certify(model, holdout=rare, classes=["well", "ill"])).split())
    assert "no better than chance" in opening and "predicts only the class 'well'" in opening
    assert "Next step: A class is rare" in opening and "divide_by" not in opening
    result = certify(model, holdout=rare, per_class=True)
    _, negatives, positives = result.certificates
    assert (positives.inputs["class"], positives.n, positives.bound) == (1, y.sum(), 1)
    assert negatives.bound == pytest.approx(1 - (0.05 / 4) ** (1 / np.sum(y == 0)))
    verified(result, model, holdout=(x, y))


def test_class_weights_buy_a_guaranteed_recall_and_no_false_warning(rare, zoo, verified):
    (x, y), model, recall = rare, zoo.chain((4,), layers.Dense(1, "sigmoid")), {}
    for weight in (None, "balanced"):
        result = train(model, x, y, rate=0.05, per_class=True, class_weight=weight)
        recall[weight] = [1 - c.bound for c in result.certificates if c.inputs.get("class") == 1]
    assert max(recall[None]) < 0.25 and min(recall["balanced"]) > 0.3
    verified(result, model, x, y)
    assert not result.warnings and not certify(result.model, holdout=(x, y)).warnings


def test_weights_from_all_the_labels_do_not_reach_the_prior(case):
    model, _, x, y = case
    first, second = (
        train(model, x, y, class_weight=each, epochs=1).certificates[0].hashes
        for each in ("balanced", len(y) / np.bincount(y))
    )
    assert first == second


def test_a_class_pays_the_whole_kl_and_max_information(case, verified):
    model, _, x, y = case
    result = train(model, x, y, prior_kind="private", per_class=True, class_weight={0: 2})
    whole = {each.classifier: each for each in result.certificates[:2]}
    assert len(result.certificates) == 8
    for each in result.certificates[2:]:
        beside = whole[each.classifier]
        assert (each.kl, each.max_information) == (beside.kl, beside.max_information)
        assert each.n == np.sum(y == each.inputs["class"])
        assert 3 * each.delta_parts["sample"] == pytest.approx(beside.delta_parts["sample"])
    verified(result, model, x, y)


@pytest.mark.parametrize(
    ("function", "labels", "arguments", "message"),
    [
        (certify, "numbers", {}, 'loss="absolute'),
        (certify, "several", {}, 'loss="hamming"'),
        (certify, "classes", {"loss": "top_k:3"}, "more than the model's 3"),
        (certify, "classes", {"loss": [[0, 1], [1, 0]]}, "2 by 2"),
        (certify, "classes", {"loss": "hamming"}, "for 3 outputs"),
        (certify, "several", {"loss": "hamming", "per_class": True}, "hamming has no such classes"),
        (certify, "several", {"loss": "tolerance:1", "unlabelled": np.ones((9, 4))}, "nothing for"),
        (train, "several", {"loss": "hamming", "class_weight": "balanced"}, "needs classes"),
        (train, "classes", {"class_weight": {"cat": 2}}, "'cat', which is not a class"),
        (train, "classes", {"class_weight": [1, 2]}, "3 positive numbers"),
        (train, "classes", {"class_weight": "balanced", "prior_kind": "private"}, "counts"),
    ],
)
def test_a_loss_is_refused_by_name_where_it_is_not_proved(
    function, labels, arguments, message, case
):
    model, _, x, y = case
    y = {"classes": y, "numbers": x[:, 0], "several": x[:, :3] > 0}[labels]
    with pytest.raises(ValueError, match=message):
        function(model, x, y, **arguments)


def test_a_table_may_have_several_labels(zoo, rng, tmp_path, monkeypatch, capsys):
    model, _, source, _ = problem("hamming", zoo, rng)
    monkeypatch.chdir(tmp_path)
    model.save("model.keras")
    x, y = source(200)
    table = np.column_stack([y[:, ::-1], x])
    np.savetxt("test.csv", table, delimiter=",", header="r,q,p,a,b,c,d", comments="")
    flags = ["--model=model.keras", "--holdout=test.csv", "--label=p,q,r"]
    assert main(["certify", *flags, "--loss=hamming"]) == 0
    expected = str(certify(model, holdout=(x, y), loss="hamming"))
    assert capsys.readouterr().out.splitlines()[0] == expected.splitlines()[0]
    assert main(["verify", "results", *flags]) == 0
