"""The code in each guide runs, and prints what the page shows. scripts/guides.py has the rules."""

import re
import runpy
import types
from pathlib import Path

import pytest

from thesis_repro.cli.main import COMMANDS

ROOT = Path(__file__).parents[2]
guides = types.SimpleNamespace(**runpy.run_path(str(ROOT / "scripts" / "guides.py")))
# These train no network and use all their data here, so their numbers must agree too.
WHOLE = {f"docs/{name}.md" for name in ("evaluate", "reproducing", "checks", "groups", "verifying")}


def words(text):
    return re.findall(r"[A-Za-z_]+", text)


def numbers(text):
    return [float(number) for number in re.findall(r"-?\d+(?:\.\d+)?", text.replace(",", ""))]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.usefixtures("smaller")
@pytest.mark.parametrize("pages", guides.GUIDES, ids=lambda pages: Path(pages[0]).stem)
def test_a_guide_prints_what_it_shows(pages):
    outcomes = list(guides.run(pages, {}))
    assert {outcome.page for outcome in outcomes} == set(pages)
    for outcome in outcomes:
        if outcome.shown is None:
            continue
        assert words(outcome.printed) == words(outcome.shown), outcome.printed
        if outcome.page in WHOLE:
            # Another solver may move an example across the boundary, and betting has a hash.
            expected = pytest.approx(numbers(outcome.shown), rel=0.01, abs=0.006)
            assert numbers(outcome.printed) == expected


def test_the_readme_certifies_a_network_in_ten_lines():
    (code,) = [step["code"] for step in guides.steps_of("README.md") if ".certify(" in step["code"]]
    assert len([line for line in code.splitlines() if line]) <= 10


def test_the_way_to_keep_keras_3_installs_all_that_the_current_stack_needs():
    """Someone with only a wheel has no requirements folder, so the page has to list them."""
    page = (ROOT / "docs" / "installing.md").read_text(encoding="utf-8")
    (command,) = re.findall(r'pip install "keras.*?```', page, re.DOTALL)
    lists = [ROOT / "requirements" / f"{name}.in" for name in ("common", "current")]
    needed = [line for path in lists for line in path.read_text(encoding="utf-8").split()]
    assert sorted(re.findall(r'"(.+?)"', command)) == sorted(needed)


def test_every_command_in_the_manual_has_only_flags_that_it_uses():
    """This also covers the commands that are shown with files of the reader's own."""
    commands = []
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        text = page.read_text(encoding="utf-8").replace("\\\n", "")
        commands += re.findall(
            r"(?:^ *|`)thesis-repro ([a-z][a-z-]*) ([^`#\n]*)", text, re.MULTILINE
        )
    assert len(commands) > 30
    for name, rest in commands:
        if "--" in rest:
            command = COMMANDS[name]
            known = {*command.flags.split(), *command.settings, "flagfile", "help", "helpfull"}
            assert set(re.findall(r"--(\w+)", rest)) <= known, f"{name} {rest}"
