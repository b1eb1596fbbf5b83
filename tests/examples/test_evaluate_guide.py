"""The guide to `evaluate` runs, and prints what it shows."""

import re
from pathlib import Path

import pytest

GUIDE = (Path(__file__).parents[2] / "docs" / "evaluate.md").read_text(encoding="utf-8")


NUMBER = re.compile(r"(?<!\S)-?[\d.]+(?!\S)")


def words(text):
    return NUMBER.sub("#", text).split()


def numbers(text):
    return [float(number) for number in NUMBER.findall(text)]


def test_the_guide_prints_what_it_shows(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"```python\n(.*?)```\n(?:\n```text\n(.*?)```)?", GUIDE, re.DOTALL)
    assert len(blocks) == 7
    names = {}
    for code, shown in blocks:
        exec(code, names)
        printed = capsys.readouterr().out
        assert words(printed) == words(shown)
        # Another solver may move an example across the boundary, and betting shuffles by a hash.
        assert numbers(printed) == pytest.approx(numbers(shown), rel=0.01, abs=0.006)
    assert (tmp_path / "release" / "summary.html").exists()
