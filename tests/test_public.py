"""The public names: listed, documented, and in the reference."""

import inspect
from pathlib import Path

import pytest

import thesis_repro
from thesis_repro import bounds

NAMES = {name: getattr(thesis_repro, name) for name in thesis_repro.__all__ if name != "bounds"}
NAMES |= {name: getattr(bounds, name) for name in bounds.__all__}


def test_dir_and_the_reference_list_every_name():
    page = (Path(__file__).parents[1] / "docs" / "api.md").read_text(encoding="utf-8")
    assert {"certify", "train"} < {*thesis_repro.__all__} <= {*dir(thesis_repro)}
    assert [n for n in thesis_repro.__all__ if f"::: thesis_repro.{n}\n" not in page] == []


@pytest.mark.parametrize("name", NAMES)
def test_help_explains_every_argument_without_the_checkout(name):
    own = NAMES[name]
    arguments = inspect.signature(own.__init__ if inspect.isclass(own) else own).parameters
    assert [each for each in arguments if each != "self" and f"{each}: " not in own.__doc__] == []
    assert ".md" not in own.__doc__
