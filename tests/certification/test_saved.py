"""The commands, and the folder that `certify` writes."""

import json
import shutil
import subprocess
import sys

import keras
import numpy as np
import pytest

from thesis_repro import certify, load_posterior
from thesis_repro.cli.main import main
from thesis_repro.errors import UserError

NAMES = np.array(["<b>ant</b>", "bee", "cow"])


@pytest.fixture(scope="module")
def saved(tmp_path_factory, zoo):
    folder, rng = tmp_path_factory.mktemp("saved"), np.random.default_rng(2)
    for name, model in zip(("model.keras", "init.h5"), zoo.solver(rng), strict=True):
        model.save(str(folder / name))
    for name, count in (("data", 200), ("holdout", 80)):
        x, y = zoo.task(count, rng)
        np.savez(folder / f"{name}.npz", x=x, y=NAMES[y])
    files = ("model.keras", "init.h5", "data.npz", "holdout.npz")
    flags = [f"--{name.split('.')[0]}={folder / name}" for name in files]
    assert main(["certify", *flags, f"--out={folder / 'out'}"]) == 0
    return folder, flags


@pytest.fixture
def out(saved, tmp_path):
    return shutil.copytree(saved[0] / "out", tmp_path / "out")


def edit(out, change):
    content = json.loads((out / "certificate.json").read_text())
    change(content["certificates"])
    (out / "certificate.json").write_text(json.dumps(content))


def test_the_folder_verifies_and_its_page_keeps_text_as_text(saved, out, capsys):
    assert main(["verify", str(out / "certificate.json"), *saved[1]]) == 0
    recomputed = capsys.readouterr().out.split("Recomputed:")[1].split("Taken on trust:")[0]
    assert recomputed.count("empirical_risk") == 2  # for the hold-out bound, and for the others
    assert (out / "risk_complexity.png").read_bytes().startswith(b"\x89PNG")
    page = (out / "summary.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;ant" in page
    assert "<b>" not in page


def test_a_bare_verify_needs_no_tensorflow_and_a_new_process_finds_the_same_kl(out):
    program = f"""
import json, pathlib, sys
from thesis_repro.cli.main import main
assert main(["verify", {str(out)!r}]) == 0 and "tensorflow" not in sys.modules
import thesis_repro
posterior = thesis_repro.load_posterior({str(out)!r})
print(json.dumps([posterior.kl, posterior.certificate.to_dict()]))
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, check=True)
    best = json.loads((out / "certificate.json").read_text())["certificates"][1]
    assert json.loads(done.stdout.splitlines()[-1]) == [best["kl"], best]


@pytest.mark.parametrize(
    "change",
    [
        lambda c: c[0].update(bound=c[0]["bound"] - 0.001),
        lambda c: c[1].update(kl=c[1]["kl"] + 1),
        lambda c: c[1].update(n=400),
        lambda c: c[1].update(mc_samples=10**9),
        lambda c: c[1].update(unions=[]),
        lambda c: c[1].update(bound=float("nan")),
        lambda c: c[1].pop("delta_parts"),
        lambda c: c[1]["inputs"].update(prior_variances=[0.123]),
        lambda c: c[0].update(unions=[], delta_parts=c[0]["delta_parts"] | {"sample": 0.05}),
        lambda c: c.append(c[1]),
    ],
)
def test_verify_exits_1_if_a_bound_does_not_follow(change, out, capsys):
    edit(out, change)
    assert main(["verify", str(out / "certificate.json")]) == 1
    assert "FAILED" in capsys.readouterr().out


def test_only_the_evidence_shows_an_understated_kl_or_other_files(saved, out, zoo, rng, capsys):
    folder, flags = saved
    zoo.solver(rng)[1].save(str(out / "other.keras"))
    others = {
        "model": out / "other.keras",
        "init": out / "other.keras",
        "data": folder / "holdout.npz",
    }
    for flag, path in others.items():
        assert main(["verify", str(out), *flags, f"--{flag}={path}"]) == 1
        assert "is not the one that was certified" in capsys.readouterr().out
    edit(out, lambda c: c[1].update(kl=c[1]["kl"] / 2))
    assert main(["verify", str(out)]) == 0
    assert main(["verify", str(out), *flags]) == 1
    assert "the KL is" in capsys.readouterr().out


def test_the_loaded_posterior_errs_as_its_certificate_says(saved, out, zoo):
    posterior, data = load_posterior(out), np.load(saved[0] / "data.npz")
    x, y, risk = data["x"], np.searchsorted(NAMES, data["y"]), posterior.certificate.empirical_risk
    predictions = posterior.predict(np.tile(x, (100, 1)), seed=0)
    assert np.mean(predictions != np.tile(y, 100)) == pytest.approx(risk, abs=0.012)
    models = [posterior.sample(seed) for seed in range(30)]
    errors = [np.mean(zoo.predicted(model, x) != y) for model in models]
    assert np.mean(errors) == pytest.approx(risk, abs=4 * np.std(errors) / np.sqrt(30))
    models[0].save(str(out / "drawn.keras"))
    assert np.array_equal(keras.models.load_model(str(out / "drawn.keras"))(x), models[0](x))


def test_a_damaged_posterior_or_another_model_is_refused(out, zoo, rng):
    with pytest.raises(UserError, match="The model is not the one"):
        load_posterior(out, zoo.solver(rng)[0])
    same_weights = zoo.chain((4,), keras.layers.Rescaling(-1.0), keras.layers.Dense(3))
    same_weights.set_weights(load_posterior(out).network.classifier.model.get_weights())
    with pytest.raises(UserError, match="The model is not the one"):
        load_posterior(out, same_weights)
    for path in out.glob("posterior-*.npz"):
        path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(UserError, match="Cannot read the posterior"):
        load_posterior(out)


def test_saving_again_replaces_the_result_whole_or_not_at_all(case, out, monkeypatch):
    model, _, x, y = case
    result, old = certify(model, x, y), load_posterior(out).certificate
    (out / "posterior-mine.npz").touch()
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("thesis_repro.certification.result.write_json", interrupt)
        result.save(out)
    assert load_posterior(out).certificate == old
    result.save(out)
    assert load_posterior(out).certificate == result.certificates[0]
    assert len(list(out.glob("posterior-*"))) == 5


def interrupt(*_):
    raise KeyboardInterrupt


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("certify --data=data.npz", "needs --model"),
        ("certify --model=absent.keras --data=data.npz", "absent.keras, which does not exist"),
        ("certify --model=data.npz --data=data.npz", "Cannot read data.npz as a Keras model"),
        ("certify --model=model.keras --data=absent.csv", "Cannot read absent.csv"),
        ("certify --model=model.keras --data=data.npz --holdout=data.npz", "overlaps"),
        ("certify --model=model.keras --data=data.npz --prior=init.h5", "--prior_rows"),
        ("verify", "takes one file"),
        ("verify data.npz", "not valid JSON"),
        ("verify out --model=model.keras", "give --model, --data"),
    ],
)
def test_a_mistake_gets_one_line_and_status_2(arguments, message, saved, monkeypatch, capsys):
    monkeypatch.chdir(saved[0])
    assert main(arguments.split()) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
