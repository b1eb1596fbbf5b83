"""Runs the code in the guides, and writes what it prints into them.

    python scripts/guides.py [PAGE ...]     # such as docs/train.md; by default, every guide

A step of a guide is a fenced block of `python`, or one of `sh` that holds one command of
`thesis-repro`. A block of `text` right after it shows what it prints. If that block ends with
"...", it shows only the first paragraphs. A comment "<!-- not run: the reason -->" on the line
before a block leaves it out. tests/examples/test_guides.py runs the same steps on less data.
"""

import contextlib
import io
import os
import re
import shlex
import sys
import tempfile
import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from thesis_repro.cli.main import main as run_command
from thesis_repro.startup import import_tensorflow

ROOT = Path(__file__).parents[1].resolve()
# The pages of one guide run in one folder, and each goes on from the one before.
GUIDES = [
    ("README.md", "docs/tutorial.md"),
    ("docs/evaluate.md",),
    ("docs/certify.md",),
    ("docs/risk-complexity.md",),
    ("docs/train.md",),
    ("docs/pac-bayes-model.md",),
    ("docs/picking.md",),
    ("docs/tables.md", "docs/predicting.md"),
    ("docs/reproducing.md",),
    ("docs/checks.md",),
    ("docs/groups.md",),
    ("docs/losses.md",),
    ("docs/verifying.md",),
    ("docs/scattering.md",),
]
_STEP = re.compile(
    r"(?P<skipped><!-- not run: [^\n]* -->\n)?```(?P<language>python|sh)\n(?P<code>.*?)```\n"
    r"(?:(?:<!-- fmt: on -->\n)?\n```text\n(?P<shown>.*?)```)?",
    re.DOTALL,
)
_MORE = "\n\n...\n"
_REFUSAL = "thesis-repro: "


class Outcome(NamedTuple):
    """This is what one step printed, cut to as many paragraphs as its page shows."""

    page: str
    step: re.Match[str]
    printed: str

    @property
    def shown(self) -> str | None:
        """This is the output that the page shows, if it shows any."""
        return self.step["shown"]


def steps_of(page: str) -> list[re.Match[str]]:
    """Return the blocks of the page that are to be run."""
    text = (ROOT / page).read_text(encoding="utf-8")
    return [step for step in _STEP.finditer(text) if not step["skipped"]]


def run(pages: Sequence[str], names: dict[str, Any]) -> Iterator[Outcome]:
    """Run the pages' steps in the current folder, with `names` as their Python variables."""
    Path("examples").symlink_to(ROOT / "examples")
    for page in pages:
        for step in steps_of(page):
            shown = step["shown"] or ""
            if step["language"] == "python":
                with contextlib.redirect_stdout(io.StringIO()) as output:
                    exec(step["code"], names)
                printed = output.getvalue()
            else:
                printed = _output_of_command(step["code"], is_refused=shown.startswith(_REFUSAL))
            printed = printed.lstrip("\n")
            if shown.endswith(_MORE):
                paragraphs = printed.rstrip().split("\n\n")[: shown.count("\n\n")]
                printed = "\n\n".join(paragraphs) + _MORE
            yield Outcome(page, step, printed)


def _output_of_command(line: str, *, is_refused: bool) -> str:
    """Return what the command prints, or its message if the page shows it being refused."""
    _, *arguments = shlex.split(line.replace("\\\n", ""), comments=True)
    output, errors = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(output), contextlib.redirect_stderr(errors):
        status = run_command(arguments)
    if status != (2 if is_refused else 0):
        raise RuntimeError(f"{line.strip()} gave status {status}: {errors.getvalue()}")
    if is_refused:
        return textwrap.fill(errors.getvalue(), width=96, break_on_hyphens=False) + "\n"
    return output.getvalue()


def refresh(pages: Sequence[str]) -> dict[str, Any]:
    """Run a guide, write its output into its pages, and return its Python variables."""
    import_tensorflow()
    import keras

    keras.utils.set_random_seed(0)
    names: dict[str, Any] = {}
    outcomes = list(run(pages, names))
    # The last block goes first, so that the places of the earlier ones stay right.
    for outcome in reversed(outcomes):
        if outcome.shown is not None:
            path = ROOT / outcome.page
            text = path.read_text(encoding="utf-8")
            start, end = outcome.step.span("shown")
            path.write_text(text[:start] + outcome.printed + text[end:], encoding="utf-8")
    return names


@contextlib.contextmanager
def in_empty_folder() -> Iterator[None]:
    """Work in a temporary folder."""
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        try:
            yield
        finally:
            os.chdir(ROOT)


def main() -> None:
    wanted = set(sys.argv[1:])
    unknown = wanted.difference(*GUIDES)
    if unknown:
        sys.exit(f"GUIDES does not list {', '.join(sorted(unknown))}.")
    for pages in GUIDES:
        if not wanted or wanted.intersection(pages):
            with in_empty_folder():
                refresh(pages)


if __name__ == "__main__":
    main()
