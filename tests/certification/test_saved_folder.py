import itertools
import json
from pathlib import Path

from thesis_repro.certification.saved_folder import replacing


def save(folder, mark):
    with replacing(folder) as draft:
        draft.mkdir()
        name = f"model-{mark * 12}.keras"
        for each in (name, "summary.html"):
            (draft / each).write_text(mark)
        (draft / "certificate.json").write_text(json.dumps({"format": 1, "files": [name]}))


def test_a_kill_at_any_step_mixes_no_results_and_leaves_nothing_for_good(tmp_path, monkeypatch):
    (tmp_path / "mine.txt").write_text("")
    for last in itertools.count():
        save(tmp_path, "a")
        kept = {"mine.txt", "certificate.json", "summary.html", f"model-{'a' * 12}.keras"}
        assert {path.name for path in tmp_path.iterdir()} == kept
        steps = itertools.count()

        def dying(real, steps=steps, last=last):
            return lambda *args, **more: real(*args, **more) if next(steps) < last else 1 / 0

        try:
            with monkeypatch.context() as patch:
                for name in ("replace", "unlink"):
                    patch.setattr(Path, name, dying(getattr(Path, name)))
                save(tmp_path, "b")
            break
        except ZeroDivisionError:
            (name,) = json.loads((tmp_path / "certificate.json").read_text())["files"]
            pages = [page.read_text() for page in tmp_path.glob("summary.html")]
            assert {*pages, (tmp_path / name).read_text()} == {name[6]}
    assert last > 5
