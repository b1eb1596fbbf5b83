"""The Risk-Complexity plot of a user's own model."""

import csv
import json
import math

import keras
import numpy as np
import pytest
from keras import layers
from scipy import optimize, special

from thesis_repro import Gaussian, certify, risk_complexity
from thesis_repro.certification.curves import private
from thesis_repro.certification.curves.methods import METHODS
from thesis_repro.certification.verify import check_ledgers
from thesis_repro.cli.main import main
from thesis_repro.gibbs import mean_field
from thesis_repro.summary.curves import plot
from thesis_repro.summary.curves.panel import panel_of

PRIOR = 2.0**-5
HOSTILE = "=1+1 $\\frac$ <b>&_%\n"


def failures(content):
    return [finding.failure for finding in check_ledgers(content) if finding.failure]


def all_texts(figure, folder):
    """What a reader finds in the summary, under the picture and in each file of text."""
    path = figure.save(folder)
    texts = [path.with_suffix(kind).read_text() for kind in (".csv", ".tex", ".json")]
    texts += [str(figure), plot.draw([panel_of(figure.to_dict())]).texts[0].get_text()]
    return [" ".join(text.split()) for text in texts]


def pair(build, rng):
    """A model whose weights have moved, and its initial weights."""
    model, init = build(), build()
    first = [rng.normal(0, 0.3, w.shape) if w.ndim > 1 else w for w in init.get_weights()]
    init.set_weights(first)
    model.set_weights([w + rng.uniform(0.01, 0.1, w.shape) for w in first])
    return model, init


@pytest.fixture(scope="module")
def whole(zoo, shorten):
    """Every method on a ReLU network without biases, with what was given and what DP-SGD got."""
    rng = np.random.default_rng(3)
    model, init = pair(
        lambda: zoo.chain(
            (4,), layers.Dense(4, "relu", False), layers.Dense(3, "softmax", use_bias=False)
        ),
        rng,
    )
    model.set_weights([np.eye(4), np.eye(4, 3)])
    (x, y), held_out = zoo.task(400, rng), zoo.task(200, rng)
    runs, train = [], private.PrivateTrainer.train

    def recorded(self, start, *others):
        runs.append((start, others[2].mechanism, train(self, start, *others)))
        return runs[-1][-1]

    with pytest.MonkeyPatch.context() as patch:
        shorten(patch)
        patch.setattr(mean_field, "STEPS", 5)
        patch.setattr(private.PrivateTrainer, "train", recorded)
        figure = risk_complexity(model, x, y, init=init, holdout=held_out, input_norm=12)
    return figure, init, runs


@pytest.fixture
def small(case, brief):
    model, init, x, y = case
    return risk_complexity(model, x, y, init=init, methods="isotropic")


def test_every_method_has_points_whose_ledgers_verify(whole, tmp_path):
    figure = whole[0]
    assert list(figure.points) == [*METHODS, "holdout"]
    assert not figure.left_out
    for method, points in figure.points.items():
        assert len(points) >= (1 if method in ("learnt", "spectral", "holdout") else 3)
        assert all(point["certificate"] and point["published_bound"] for point in points)
    best = {m: min(p["certificate"]["bound"] for p in ps) for m, ps in figure.points.items()}
    assert all(bound < 0.6 for method, bound in best.items() if method != "spectral"), best
    path = figure.save(tmp_path)
    kinds = ("png", "pdf", "csv", "tex", "json")
    assert {each.name for each in tmp_path.glob("*curves*")} == {f"curves.{k}" for k in kinds}
    assert main(["verify", str(path.with_suffix(".json"))]) == 0


def test_the_published_value_is_the_kl_inverse_without_further_terms(whole):
    for point in whole[0].points["skfac"]:
        q, budget = point["empirical_risk"], point["kl"] / 400
        expected = optimize.brentq(
            lambda p, q=q, budget=budget: (
                special.rel_entr(q, p) + special.rel_entr(1 - q, 1 - p) - budget
            ),
            q,
            1,
        )
        assert point["published_bound"] == pytest.approx(expected, abs=1e-8)


def test_the_shares_of_all_the_events_add_up_to_at_most_delta(whole):
    spent = 0.0
    for certificate in whole[0].certificates:
        parts = dict(certificate.delta_parts)
        if certificate.classifier == "gibbs":
            assert parts.pop("sample") == pytest.approx(0.04 / 4 / 2 / 2 / 68)
        spent += sum(parts.values()) * {"margin": 1701, "private": 2}.get(certificate.method, 1)
    # All the priors have four fifths of a quarter, and the added series a seventh of the rest.
    assert spent + 0.04 / 4 + 0.01 / 4 / 7 == pytest.approx(0.05)


def test_dp_sgd_starts_at_init_and_its_points_are_those_of_its_runs(whole):
    figure, init, runs = whole
    x, y = figure.data
    for point, (start, mechanism, weights) in zip(figure.points["dp_sgd"], runs, strict=True):
        assert all(map(np.array_equal, start, init.get_weights()))
        assert point["certificate"]["inputs"]["noise_multiplier"] == mechanism.noise_multiplier
        logits = np.maximum(x @ weights[0], 0) @ weights[1]
        is_right = logits[np.arange(len(y)), y] > np.sort(logits)[:, -2]
        assert point["empirical_risk"] == pytest.approx(1 - is_right.mean())


def test_the_margin_certificate_and_the_spectral_value_by_hand(whole):
    (point,), (x, y) = whole[0].points["spectral"], whole[0].data
    logits, inputs = np.maximum(x[:, :3], 0), point["certificate"]["inputs"]
    own = logits[np.arange(len(y)), y]
    margins = own - np.where(np.eye(3)[y], -np.inf, logits).max(axis=1)
    loss, tail = np.mean(margins <= inputs["margin"]), math.sqrt(2 * math.log(4))
    assert point["empirical_risk"] == loss
    assert inputs["noise_norms"] == pytest.approx([4 + tail, 2 + 3**0.5 + tail])
    assert [inputs[name] for name in ("balanced_norm", "squared_size", "input_norm")] == [1, 7, 12]
    complexity = np.linalg.norm(x, axis=1).max() * 2 * 2 * 7**0.5 / (inputs["margin"] * 20)
    assert point["published_bound"] == pytest.approx(loss + complexity)


@pytest.mark.parametrize(
    ("method", "choice"),
    [
        *((method, "kind of certificate") for method in ("vi", "dp_sgd", "spectral", "holdout")),
        ("learnt", "one prior variance, or"),
        ("learnt", "method, or a series"),
        ("skfac", "posterior, among"),
        ("isotropic", "prior variance"),
        ("diagonal", "whether some layers"),
        ("dp_sgd", "whether some layers"),
        ("dp_sgd", "noise multiplier"),
        ("spectral", "deviation and margin"),
    ],
)
def test_verify_misses_no_union(whole, method, choice):
    content = whole[0].to_dict()
    (series,) = (each for each in content["series"] if each["method"] == method)
    content["series"] = [series]
    ledger = series["points"][0]["certificate"]
    ledger["unions"] = [each for each in ledger["unions"] if not each["choice"].startswith(choice)]
    assert "its unions pay for" in "".join(failures(content))


@pytest.mark.parametrize(
    ("changes", "failure"),
    [
        ({"risk_complexity.methods": ["isotropic"]}, "did not plan"),
        ({"risk_complexity.input_norm": None}, "needs a limit"),
        ({"series.1.method": "isotropic"}, "two series"),
        ({"series.0.points.0.certificate.hashes.prior": "0"}, "different priors"),
        ({"series.0.points.0.certificate.hashes.data": "0"}, "other data"),
        ({"series.0.points.0.certificate.mc_samples": 10**9}, "samples"),
        ({"series.0.points.0.certificate.bound": 0.01}, "the ledger proves"),
        ({"series.0.points.0.empirical_risk": 0.5}, "not that of its point"),
        ({"series.6.points.0.noise_multiplier": 0.01}, "its settings give"),
        ({"examples": 399}, "only 399"),
        ({"risk_complexity.input_norm": 1000}, "lower limit"),
        ({"series.7.points.0.input_norm": 13}, "above the call's limit"),
        ({"series.7.points.0.certificate.hashes.model": "0"}, "another model"),
        ({"series.0.points.0.certificate.inputs.covers": "model"}, "wrong classifier"),
        ({"loss": {"name": "hamming"}}, "its loss"),
    ],
)
def test_verify_rejects_an_edited_file(whole, edited, changes, failure):
    assert failure in "".join(failures(edited(whole[0].to_dict(), changes)))


def test_the_picture_draws_the_certified_bounds(whole):
    figure = whole[0]
    axes = plot.draw([panel_of(figure.to_dict())]).axes[0]
    drawn = [sum(line.get_xydata()[0]) for line in axes.lines if line.get_markersize() >= 8]
    lowest = [min(p["certificate"]["bound"] for p in each) for each in figure.points.values()]
    assert drawn.pop(-2) > 1  # the margin bound sits on the top edge
    assert drawn == pytest.approx([*lowest[:-2], lowest[-1]], abs=0.001)


def test_an_added_series_has_its_kl_and_a_share_that_is_never_given_twice(small, edited):
    (mean,), (start,) = small.weights, small.initial_weights
    first, second = (small.add("mine", Gaussian(PRIOR / 2, PRIOR))[0] for _ in range(2))
    kl = (mean.size * (0.5 - 1 + math.log(2)) + np.sum((mean - start) ** 2) / PRIOR) / 2
    assert first.kl == pytest.approx(kl, rel=1e-5)
    shares = [each.delta_parts["monte_carlo"] for each in (first, second)]
    assert shares == pytest.approx([0.01 / 2 / 2, 0.01 / 2 / 6])
    small.add("other", Gaussian(PRIOR, PRIOR))
    content = small.to_dict()
    assert list(small.points) == ["isotropic", "own:mine", "own:other"]
    assert not failures(content)
    assert "the same number" in "".join(failures(edited(content, {"series.2.number": 2})))
    assert "unions pay" in "".join(failures(edited(content, {"series.2.number": 4})))


def test_the_posterior_of_a_result_can_be_added(small, case):
    model, init, x, y = case
    posterior = certify(model, x, y, init=init).posterior
    (found,) = small.add("certify", posterior)
    assert found.kl == pytest.approx(posterior.kl, rel=1e-5)
    assert found.empirical_risk == pytest.approx(posterior.certificate.empirical_risk, abs=0.01)


def test_nothing_is_added_once_the_data_has_changed(small, case):
    case[2][0] += 1
    with pytest.raises(ValueError, match="changed in place"):
        small.add("mine", Gaussian(PRIOR, PRIOR))


def test_an_overlay_verifies_and_keeps_names_as_text(small, whole, tmp_path, edited):
    small.add(HOSTILE, Gaussian(PRIOR, PRIOR))
    overlay = whole[0].overlay(small, names=["[a]", HOSTILE])
    path = overlay.save(tmp_path)
    assert list(overlay.points[HOSTILE]) == ["isotropic", f"own:{HOSTILE}"]
    assert "90% confidence, and those of any one model with 95%" in " ".join(str(overlay).split())
    assert main(["verify", str(path.with_suffix(".json"))]) == 0
    content = json.loads(path.with_suffix(".json").read_text())
    assert failures(edited(content, {"overlay.1.series.0.points.0.certificate.kl": 1e9}))

    rows = list(csv.DictReader(path.with_suffix(".csv").read_text().splitlines()))
    assert [float(row["certified_bound"]) for row in rows[:2]] == [
        point["certificate"]["bound"] for point in whole[0].points["isotropic"][:2]
    ]
    assert rows[-1]["model"] == "'" + HOSTILE.replace("\n", "\\n")
    latex = path.with_suffix(".tex").read_text()
    assert "\n{}[a] & Isotropic" in latex
    assert r"=1+1 \$\textbackslash{}frac\$ \textless{}b\textgreater{}\&\_\%" in latex
    page = small._repr_html_()
    assert "data:image/png;base64,iVBOR" in page and "&lt;b&gt;" in page and "<b>" not in page
    assert len(repr(small)) < 120 and len(repr(overlay)) < 120


def test_a_failed_save_leaves_the_earlier_files(small, tmp_path, monkeypatch):
    out = small.save(tmp_path / "out").parent
    before = {path.name: path.read_bytes() for path in out.iterdir()}
    small.add("mine", Gaussian(PRIOR, PRIOR))
    monkeypatch.setattr(plot, "draw", lambda panels: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        small.save(out)
    assert {path.name: path.read_bytes() for path in out.iterdir()} == before


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_methods_that_cannot_cover_a_model_are_named_in_every_file(zoo, brief, rng, tmp_path):
    model, init = pair(lambda: zoo.chain((4,), layers.LayerNormalization()), rng)
    x, y = rng.normal(size=(120, 4)), rng.integers(4, size=120)
    methods = ["isotropic", "skfac", "dp_sgd", "spectral"]
    with pytest.warns(UserWarning, match="skfac is left out"):
        figure = risk_complexity(
            model, x, y, init=init, methods=methods, groups=np.arange(120) // 2
        )
    reasons = {"skfac": "Kronecker factors", "dp_sgd": "one row at a", "spectral": "LayerNorm"}
    assert list(figure.points) == ["isotropic"] and list(figure.left_out) == list(reasons)
    for text in all_texts(figure, tmp_path):
        assert all(reason in text for reason in reasons.values())
    assert figure.certificates[0].n == 60 and not failures(figure.to_dict())


@pytest.mark.parametrize(
    ("front", "input_norm", "reason"),
    [
        (lambda: layers.Dense(4), 50, "has a bias"),
        (lambda: layers.Rescaling(1, 0.5), 50, "or a shift"),
        (lambda: layers.ReLU(max_value=6), 50, "does not cover the layer"),
        (layers.ReLU, None, "needs a limit"),
        (layers.ReLU, 2, "a norm above"),
        (layers.ReLU, "from the data", "within 0.1%"),
    ],
)
def test_outside_its_conditions_the_spectral_value_is_no_certificate(
    zoo, rng, front, input_norm, reason
):
    model, init = pair(lambda: zoo.chain((4,), front(), layers.Dense(3, use_bias=False)), rng)
    model.set_weights([np.eye(*w.shape) if w.ndim > 1 else w for w in model.get_weights()])
    x, y = zoo.task(100, rng)
    if input_norm == "from the data":
        input_norm = 1.0001 * np.linalg.norm(x, axis=1).max()
    figure = risk_complexity(model, x, y, init=init, methods="spectral", input_norm=input_norm)
    (point,) = figure.points["spectral"]
    assert point["certificate"] is None and reason in point["why_unproved"]
    assert str(figure).splitlines()[3].endswith("none")


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_plain_operation_leaves_the_spectral_bound_out(zoo, rng):
    def build():
        inputs = keras.Input((4,))
        return keras.Model(inputs, layers.Dense(3)(inputs / 2))

    model, init = pair(build, rng)
    figure = risk_complexity(model, *zoo.task(50, rng), init=init, methods="spectral")
    assert "plain chain" in figure.left_out["spectral"]


def test_a_convolution_pays_for_its_padded_map_and_a_rescaling_for_its_factor(zoo, rng):
    def build():
        convolution = layers.Conv2D(2, (1, 3), padding="same", use_bias=False)
        pool = layers.GlobalAveragePooling2D()
        return zoo.chain((4, 5, 2), layers.Rescaling(3), convolution, pool)

    model, init = pair(build, rng)
    model.set_weights([np.pad(np.eye(2)[None, None], [(0, 0), (1, 1), (0, 0), (0, 0)])])
    y = rng.integers(2, size=100)
    x = rng.normal(size=(100, 4, 5, 2)) + 0.4 * np.eye(2)[y][:, None, None]
    figure = risk_complexity(model, x, y, init=init, methods="spectral", input_norm=20)
    inputs = figure.certificates[0].inputs
    noise = 2**0.5 * 3 * (2 * 2**0.5 + math.sqrt(2 * math.log(2 * 7**2 * 2)))
    assert inputs["noise_norms"] == pytest.approx([noise]) and inputs["input_norm"] == 60


def test_a_doubt_withholds_every_curve_and_leaves_only_the_star(case, zoo, rng):
    model, _, x, y = case
    checkpoint = keras.models.clone_model(model)
    checkpoint.set_weights([0.9 * weight for weight in model.get_weights()])
    with pytest.raises(ValueError, match="train"):
        risk_complexity(model, x, y, init=checkpoint)
    with pytest.warns(UserWarning, match="no bound from the training data"):
        figure = risk_complexity(model, x, y, init=checkpoint, holdout=zoo.task(100, rng))
    assert list(figure.points) == ["holdout"] and list(figure.left_out) == list(METHODS)
    assert figure.certificates[0].delta_parts["sample"] == pytest.approx(0.05 / 3)
    with pytest.raises(ValueError, match="no prior"):
        figure.add("mine", Gaussian(PRIOR, PRIOR))


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_every_output_has_the_users_word_and_the_caveat_on_frozen_layers(zoo, brief, rng, tmp_path):
    model, init = pair(zoo.dense, rng)
    model.layers[0].trainable = False
    model.layers[0].set_weights(init.layers[0].get_weights())
    x, y = zoo.task(300, rng)
    x = (x - x.mean(axis=0)) / x.std(axis=0)
    with pytest.raises(ValueError, match="fixed_scaling"):
        risk_complexity(model, x, y, init=init, methods="isotropic")
    figure = risk_complexity(model, x, y, init=init, methods="isotropic", assume="fixed_scaling")
    assert figure.certificates[0].inputs["assume"] == ["fixed_scaling"]
    for text in all_texts(figure, tmp_path):
        assert "must never have seen" in text and "scaling of the inputs" in text


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_dp_sgd_is_left_out_where_rows_have_copies(case):
    model, init, x, y = case
    figure = risk_complexity(model, x.repeat(2, 0), y.repeat(2), init=init, methods="dp_sgd")
    assert not figure.points and "copies" in figure.left_out["dp_sgd"]
    assert "left out" in str(figure) and figure._repr_png_()


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ({"methods": ["kfac"]}, "not 'kfac'"),
        ({"methods": []}, "one or more"),
        ({"init": None}, "before training"),
        ({"input_norm": math.nan}, "positive number"),
        ({"input_norm": 3, "methods": "vi"}, "for the spectral bound"),
        ({"model": len}, "Keras"),
    ],
)
def test_a_wrong_argument_is_refused(case, more, message):
    given = dict(zip(("model", "init", "x", "y"), case, strict=True))
    with pytest.raises(ValueError, match=message):
        risk_complexity(**given | more)


def test_a_wrong_overlay_is_refused(small, case):
    model, init, x, y = case
    other = risk_complexity(model, x, y, init=init, methods="isotropic", loss="top_k:2")
    for others, names, message in [
        ([], None, "figures to overlay"),
        ([small] * 4, None, "room for 4"),
        ([small], ["a", "a"], "different names"),
        ([other], None, "different losses"),
    ]:
        with pytest.raises(ValueError, match=message):
            small.overlay(*others, names=names)


def test_the_command_gives_the_same_points(small, case, tmp_path, monkeypatch, capsys):
    model, init, x, y = case
    monkeypatch.chdir(tmp_path)
    model.save("model.keras")
    init.save("init.keras")
    np.savez("data.npz", x=x, y=y)
    flags = ["risk-complexity", "--model=model.keras", "--data=data.npz", "--methods=isotropic"]
    assert main(flags) == 2 and "--init" in capsys.readouterr().err
    assert main([*flags, "--init=init.keras"]) == 0
    assert "hold together with 95% confidence" in capsys.readouterr().out
    (series,) = json.loads((tmp_path / "results" / "curves.json").read_text())["series"]
    assert series["points"] == small.points["isotropic"]
