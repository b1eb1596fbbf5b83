"""Defines the flags, and turns them into frozen settings."""

import dataclasses
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from absl import flags

from thesis_repro.errors import UserError
from thesis_repro.runner.provenance import SECTIONS
from thesis_repro.settings import Section

QUICK_FLAGFILE = Path(__file__).with_name("quick.flags")


@dataclasses.dataclass(frozen=True)
class Options:
    words: Sequence[str]  # the command and its arguments
    ids: Sequence[str]
    out: Path
    data_dir: Path | None
    cache_dir: Path
    seed: int
    sections: Sequence[Section]


def define_flags() -> flags.FlagValues:
    """A registry of our own, so that the libraries' global flags stay out of it."""
    values = flags.FlagValues()
    cache_home = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache")
    data_dir = os.environ.get("THESIS_REPRO_DATA")
    for define, name, default, description in (
        (flags.DEFINE_string, "out", "results", "Folder for results."),
        (flags.DEFINE_string, "data_dir", data_dir, "Folder with CIFAR-10 or Fashion-MNIST."),
        (flags.DEFINE_string, "cache_dir", str(cache_home / "thesis-repro"), "Folder for stages."),
        (flags.DEFINE_integer, "seed", 0, "Seed of every random choice."),
        (flags.DEFINE_bool, "quick", False, "Run every stage on a small scale."),
        (flags.DEFINE_list, "ids", [], "What to reproduce if no id is given; for flagfiles."),
    ):
        _define(values, define, name, default, description)
    for kind in SECTIONS:
        for field in dataclasses.fields(kind):
            default: Any = field.default
            define = {int: flags.DEFINE_integer, float: flags.DEFINE_float}.get(type(default))
            if isinstance(default, tuple):
                define, default = flags.DEFINE_list, [str(item) for item in default]
            name, description = kind.prefix + field.name, field.metadata["help"]
            _define(values, define or flags.DEFINE_string, name, default, description)
    return values


def parse(arguments: Sequence[str], default_id: str = "fig1") -> Options:
    """Flags given directly beat --quick, and --quick beats a flagfile."""
    values = define_flags()
    files, direct = _split_flagfiles(arguments)
    try:
        words = values(["thesis-repro", *files, *direct])[1:]
        if values.quick:
            values(["thesis-repro", f"--flagfile={QUICK_FLAGFILE}", *direct])
    except (flags.Error, UnicodeError) as error:
        raise UserError(f"{error}\nSee `thesis-repro --helpfull` for the flags.") from error
    data_dir = Path(values.data_dir).expanduser() if values.data_dir else None
    return Options(
        words,
        values.ids or [default_id],
        Path(values.out).expanduser(),
        data_dir,
        Path(values.cache_dir).expanduser(),
        values.seed,
        [_section(kind, values) for kind in SECTIONS],
    )


def describe_flags(*, settings: bool) -> str:
    values = define_flags()
    hidden = set() if settings else {name for kind in SECTIONS for name in kind().as_flags()}
    return "\n".join(
        f"  --{name}={values[name].default_as_str or ''}".replace("'", "")
        + f"\n      {values[name].help}"
        for name in values
        if name not in hidden
    )


def _define(values: flags.FlagValues, define: Any, name: str, default: Any, text: str) -> None:
    define(name, default, text, flag_values=values)


def _split_flagfiles(arguments: Sequence[str]) -> tuple[list[str], list[str]]:
    files, direct, remaining = [], [], iter(arguments)
    for argument in remaining:
        name, _, value = argument.partition("=")
        if name in ("--flagfile", "-flagfile"):
            files.append(f"--flagfile={value or next(remaining, '')}")
        else:
            direct.append(argument)
    return files, direct


def _section(kind: type[Section], values: flags.FlagValues) -> Section:
    fields = {}
    for field in dataclasses.fields(kind):
        name = kind.prefix + field.name
        value = values[name].value
        if isinstance(field.default, tuple):
            try:
                value = tuple(map(type(field.default[0]), value))
            except ValueError as error:
                example = ",".join(map(str, field.default))
                raise UserError(f"--{name} takes a list like {example}: {error}.") from error
        fields[field.name] = value
    return kind(**fields)
