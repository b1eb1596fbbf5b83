"""This module defines the flags, and turns them into frozen settings."""

import dataclasses
import os
import textwrap
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import TypeVar

from absl import flags

from thesis_repro.certification.learners.options import TrainingOptions
from thesis_repro.cli.options import ModelOptions, Options, SweepOptions
from thesis_repro.errors import UserError
from thesis_repro.runner.provenance import SECTIONS
from thesis_repro.setting_fields import Section
from thesis_repro.store.features import default_cache_dir

Group = TypeVar("Group", ModelOptions, SweepOptions, TrainingOptions)

QUICK_FLAGFILE = Path(__file__).with_name("quick.flags")
_HELP_WIDTH = 74  # with its indent, a line of help fits 80 columns
_DEFINERS = {
    bool: flags.DEFINE_bool,
    int: flags.DEFINE_integer,
    float: flags.DEFINE_float,
    str: flags.DEFINE_string,
    type(None): flags.DEFINE_string,
    tuple: flags.DEFINE_list,
    list: flags.DEFINE_multi_string,  # it may be given several times, and none of them is lost
}


def define_flags() -> flags.FlagValues:
    """Return every flag in a registry of our own, which the libraries' flags stay out of."""
    values = flags.FlagValues()
    data_dir = os.environ.get("THESIS_REPRO_DATA", "")
    _define(values, "out", "results", "The folder for the results.")
    _define(values, "data_dir", data_dir, "The folder that holds CIFAR-10 or Fashion-MNIST.")
    _define(
        values,
        "cache_dir",
        str(default_cache_dir()),
        "The folder in which finished work is kept, so that a later run can reuse it.",
    )
    _define(values, "seed", 0, "The seed of every random choice.")
    _define(
        values,
        "quick",
        False,
        "Run every stage on a small scale, as a quick trial. The numbers are not the real ones.",
    )
    _define(
        values,
        "ids",
        (),
        "The figures to reproduce if the command names none. This is meant for flagfiles.",
    )
    for group in (SweepOptions, ModelOptions, TrainingOptions):
        for field in dataclasses.fields(group):
            about = field.metadata
            _define(values, field.name, field.default, about["help"], about.get("type"))
    for kind in SECTIONS:
        for field in dataclasses.fields(kind):
            _define(values, kind.prefix + field.name, field.default, field.metadata["help"])
    return values


def parse(arguments: Sequence[str], default_id: str = "fig1") -> Options:
    """Return a command line's options. Direct flags beat --quick, and --quick beats a flagfile."""
    values = define_flags()
    stored, direct = _split_flagfiles(arguments)
    try:
        words = values(["thesis-repro", *stored, *direct])[1:]
        given = [name for name in values if values[name].present]
        if values.quick:
            values(["thesis-repro", *_read_flagfile(QUICK_FLAGFILE), *direct])
    except flags.Error as error:
        raise UserError(f"{error}\nSee `thesis-repro COMMAND --help` for the flags.") from error
    data_dir = Path(values.data_dir).expanduser() if values.data_dir else None
    return Options(
        words=words,
        given=given,
        ids=values.ids or [default_id],
        out=Path(values.out).expanduser(),
        data_dir=data_dir,
        cache_dir=Path(values.cache_dir).expanduser(),
        seed=values.seed,
        quick=values.quick,
        sections=[_section(kind, values) for kind in SECTIONS],
        own=_group(ModelOptions, values),
        training=_group(TrainingOptions, values),
        sweep=_group(SweepOptions, values),
    )


def describe_flags(names: Collection[str]) -> str:
    """Return the help for these flags, each with its default."""
    values = define_flags()
    lines = []
    for name in values:
        if name in names:
            default = (values[name].default_as_str or "").replace("'", "").removesuffix("[]")
            # absl adds a clause of its own to the help of a flag that may be repeated.
            description, is_repeatable, _ = values[name].help.partition(";\n")
            if is_repeatable:
                description += " You may give this flag several times."
            wrapped = textwrap.wrap(description, _HELP_WIDTH, break_on_hyphens=False)
            lines += [f"  --{name}={default}", *(f"      {line}" for line in wrapped)]
    return "\n".join(lines)


def _group(group: type[Group], values: flags.FlagValues) -> Group:
    """Return a group of options, with each field taken from the flag of its name."""
    return group(**{field.name: values[field.name].value for field in dataclasses.fields(group)})


def _define(
    values: flags.FlagValues, name: str, default: object, description: str, kind: type | None = None
) -> None:
    """Define one flag, whose type is `kind`, or else that of its default."""
    define = _DEFINERS[kind or type(default)]
    if isinstance(default, tuple):
        default = [str(item) for item in default]
    define(name, default, description, flag_values=values)


def _split_flagfiles(arguments: Sequence[str]) -> tuple[list[str], list[str]]:
    """Return the flags in the flagfiles that the arguments name, and the other arguments."""
    stored = []
    direct = []
    remaining = iter(arguments)
    for argument in remaining:
        name, _, value = argument.partition("=")
        if name in ("--flagfile", "-flagfile"):
            stored += _read_flagfile(Path(value or next(remaining, "")).expanduser())
        else:
            direct.append(argument)
    return stored, direct


def _read_flagfile(path: Path) -> list[str]:
    """Return a flagfile's flags, without its comments and its empty lines."""
    # absl's own reader takes a byte-order mark for part of the first flag.
    try:
        lines = [line.strip() for line in path.read_text(encoding="utf-8-sig").splitlines()]
    except (OSError, UnicodeError) as error:
        raise UserError(f"Cannot read the flagfile {path} as UTF-8 text: {error}.") from error
    found = [line for line in lines if line and not line.startswith(("#", "//"))]
    for line in found:
        if not line.startswith("-"):
            raise UserError(f"{path} has the line {line!r}. Write each line as --name=value.")
    return found


def _section(kind: type[Section], values: flags.FlagValues) -> Section:
    """Return a section of settings, with the items of each list in the type of its default."""
    fields = {}
    for field in dataclasses.fields(kind):
        name = kind.prefix + field.name
        value = values[name].value
        if isinstance(field.default, tuple):
            try:
                value = tuple(map(type(field.default[0]), value))
            except ValueError as error:
                example = ",".join(map(str, field.default))
                raise UserError(
                    f"--{name} takes a list like {example}, and not {','.join(value)!r}."
                ) from error
        fields[field.name] = value
    return kind(**fields)
