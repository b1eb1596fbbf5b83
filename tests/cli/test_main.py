import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from thesis_repro.cli.flags import define_flags, parse
from thesis_repro.cli.main import COMMANDS, main
from thesis_repro.runner.catalogue import ENTRIES

ROOT = Path(__file__).parents[2]
FIGURES = [entry for entry in ENTRIES if entry.group != "ablations"]


def settings(*arguments):
    sections = parse(arguments).sections
    return {name: value for section in sections for name, value in section.as_flags().items()}


def test_every_entry_runs_end_to_end_and_a_reduced_run_decides_no_claim(
    tmp_path, tiny_flags, numbers, capsys
):
    out = tmp_path / "out"
    assert main(["reproduce", "all", *tiny_flags, f"--out={out}", "--datasets=mnist2,cifar10"]) == 0
    reduced = [entry.id for entry in ENTRIES if numbers(out / f"{entry.id}.json")["settings"]]
    assert capsys.readouterr().out.count("Not the full default run") == len(reduced)
    for entry in ENTRIES:
        kinds = ["json"] + ["png", "pdf"] * bool(entry.drawing) + ["csv", "tex"] * bool(entry.table)
        written = {path.suffix[1:] for path in out.iterdir() if path.stem == entry.id}
        assert written == set(kinds)
    for entry in FIGURES:
        flagfile = (ROOT / "flags" / f"{entry.id}.flags").read_text()
        listed = set(re.findall(r"^--(\w+)=", flagfile, re.MULTILINE))
        used = set(numbers(out / f"{entry.id}.json")["settings"])
        assert used <= listed
        # An entry that shows one of the two data sets has not read the other's settings.
        assert {name for name in listed - used if not re.match("mnist_|cifar_", name)} == {"ids"}
    assert main(["report", f"--out={out}"]) == 0
    claims = json.loads((out / "report.json").read_text())["claims"]
    assert {c["verdict"] for c in claims if c["id"].split("/")[0] in reduced} == {"not_run"}


def test_the_report_names_each_entry_that_has_not_run(tmp_path, capsys):
    (tmp_path / "fig1.4.json").write_bytes((ROOT / "figures" / "fig1.4.json").read_bytes())
    assert main(["report", f"--out={tmp_path}"]) == 0
    pages = [tmp_path / "gallery.md", tmp_path / "ablations.md"]
    report = "".join(page.read_text(encoding="utf-8") for page in pages).replace("\\_", "_")
    silent = [entry.id for entry in ENTRIES if f"reproduce {entry.id}.\n" not in report]
    assert silent == ["fig1.4"]
    assert "not run until its experiment has a result" in capsys.readouterr().out


def test_a_seed_fixes_the_numbers_cold_resumed_or_cached(tmp_path, tiny_flags, numbers):
    def run(cache, *extra):
        assert (
            main(["reproduce", *tiny_flags, f"--out={tmp_path}", f"--cache_dir={cache}", *extra])
            == 0
        )
        return numbers(tmp_path / "fig1.json")

    cache = tmp_path / "cache"
    cold = run(cache)
    written = {path: path.stat().st_mtime_ns for path in cache.glob("*.npz")}
    assert run(cache) == cold
    assert {path: path.stat().st_mtime_ns for path in cache.glob("*.npz")} == written
    for stage in ("dp_sgd", "estimate", "training"):
        next(cache.glob(f"{stage}-*.npz")).unlink()
    assert run(cache) == cold
    assert run(cache, "--seed=1")["series"] != cold["series"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("reproduce fig9", "no figure, table or group 'fig9'"),
        ("repro", "'repro' is not a command"),
        ("reproduce --sed=1", "Did you mean: seed"),
        ("reproduce --seed=x", "--seed=x"),
        ("reproduce --delta=1.5", "--delta must be above 0 and below 1"),
        ("reproduce --mnist_rate=nan", "--mnist_rate must be positive"),
        ("reproduce --dp_noise_range=5,1", "--dp_noise_range takes two numbers"),
        ("reproduce --mnist_hidden=a", "--mnist_hidden takes a list like 300,300"),
        ("reproduce --datasets=", "--datasets is empty"),
        ("reproduce --datasets=svhn", "--datasets must be one of"),
        ("reproduce --flagfile=absent.flags", "absent.flags"),
        ("reproduce --out=file/results", "Choose another folder with --out"),
        ("reproduce --cache_dir=file/cache", "Choose another folder with --cache_dir"),
        ("reproduce ch2", "CIFAR-10 is not on disk"),
        ("reproduce ch2 --data_dir=absent", "absent is not a folder"),
        ("reproduce --seeds=0", "--seeds must be 1 or more"),
        ("reproduce --workers=2 --scheduler=tcp://127.0.0.1:1", "--workers or --scheduler"),
        ("reproduce records --records_datasets=fashion10", "Fashion-MNIST is not on disk"),
        ("report", "results holds no results"),
        ("report figures", "--out=figures"),
    ],
)
def test_a_mistake_gets_its_cause_and_status_2(arguments, message, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("file").touch()
    assert main(arguments.split()) == 2
    lines = [line for line in capsys.readouterr().err.splitlines() if not line.startswith("[1/")]
    assert len(lines) <= 2
    assert message in lines[0]


@pytest.mark.parametrize("arguments", ["--help", "--helpfull", "list", "report"])
def test_light_commands_do_not_import_tensorflow(arguments, tmp_path):
    (tmp_path / "results").mkdir()
    shutil.copy(ROOT / "figures" / "fig1.json", tmp_path / "results")
    program = (
        "import sys; from thesis_repro.cli.main import main; "
        f"assert main([{arguments!r}]) == 0; assert 'tensorflow' not in sys.modules"
    )
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")


def test_a_chapters_script_runs_an_entry_without_tensorflows_noise(tmp_path):
    environment = {k: v for k, v in os.environ.items() if k != "TF_CPP_MIN_LOG_LEVEL"}
    command = [sys.executable, ROOT / "scripts" / "chapter3.py", "figC.1", f"--out={tmp_path}"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    assert done.stderr.splitlines() == [
        "[1/1] figC.1: Generalised privacy and the packing argument"
    ]


def test_report_refuses_a_bound_that_its_ledger_does_not_prove(tmp_path, capsys):
    result = json.loads((ROOT / "figures" / "fig1.json").read_text())
    result["series"][-1]["points"][3]["certificate"]["bound"] -= 0.01
    (tmp_path / "fig1.json").write_text(json.dumps(result))
    assert main(["report", f"--out={tmp_path}"]) == 2
    assert "the ledger proves" in capsys.readouterr().err


def test_direct_flags_beat_quick_and_quick_beats_a_flagfile():
    flagfile = ROOT / "flags" / "fig1.flags"
    found = settings("--mnist_epochs=7", "--quick", "--flagfile", str(flagfile))
    assert (found["mnist_epochs"], found["train_size"]) == (7, 10_000)
    assert settings(f"--flagfile={ROOT / 'flags' / 'quick.flags'}") == settings("--quick")


def test_a_flagfile_saved_on_windows_gives_the_same_settings(tmp_path):
    path = tmp_path / "mine.flags"
    path.write_bytes("--mnist_epochs=3\r\n\r\n# é\r\n--mnist_hidden=5,6\r\n".encode("utf-8-sig"))
    assert settings(f"--flagfile={path}") == settings("--mnist_epochs=3", "--mnist_hidden=5,6")


@pytest.mark.parametrize("entry", FIGURES, ids=lambda entry: entry.id)
def test_each_flagfile_names_its_entry_and_keeps_the_defaults(entry):
    path = ROOT / "flags" / f"{entry.id}.flags"
    assert parse([f"--flagfile={path}"]).ids == [entry.id]
    assert settings(f"--flagfile={path}") == settings()


def test_each_command_has_its_own_help_and_warns_of_anothers_flags(capsys):
    assert main(["train", "--help"]) == 0
    shown = capsys.readouterr().out
    assert "--prior_kind" in shown and "--holdout=" not in shown and "--workers" not in shown
    descriptions = [line for line in shown.splitlines() if line.startswith("      ")]
    assert max(map(len, descriptions)) <= 80 and "repeat this option" not in shown
    assert main(["list", "fig1", "--holdout=x", "--mnist_epochs=2"]) == 0
    assert "`list` does not use --holdout, --mnist_epochs." in capsys.readouterr().err
    used = {flag for each in COMMANDS.values() for flag in (*each.flags.split(), *each.settings)}
    assert used == {*define_flags()}
