"""Messages are written with the commands' flags. Callers in Python get their arguments' names."""

import contextlib
import contextvars
import functools
import re
import shlex
from collections.abc import Callable, Iterator
from typing import ParamSpec, TypeVar

from thesis_repro.errors import UserError

P = ParamSpec("P")
T = TypeVar("T")

_IS_COMMAND = contextvars.ContextVar("is_command", default=False)
_SAME = (
    "model init prior prior_rows holdout classes divide_by repeats loss unlabelled surrogate draws "
    "class_weight prior_kind prefix_fraction epochs rate noise_multiplier delta seed "
    "backbone backbone_size assume ignore kinds decimal"
)
_ARGUMENTS = {
    **{name: name for name in _SAME.split()},
    **{name: f"{name}=True" for name in ("allow_overlap", "allow_code", "per_class")},
    "data": "x",
    "group": "groups",
    "out": "folder",
}
# A flag inside quotes is the user's own text.
_FLAG = re.compile(rf"""(?<![\w'"-])--({"|".join(_ARGUMENTS)})\b(?:=([\w:]+))?""")


@contextlib.contextmanager
def as_command() -> Iterator[None]:
    token = _IS_COMMAND.set(True)
    try:
        yield
    finally:
        _IS_COMMAND.reset(token)


def either(for_commands: str, for_python: str) -> str:
    return for_commands if _IS_COMMAND.get() else for_python


def argument(flag: str, value: str | None = None) -> str:
    """Return an argument's name as the caller writes it, with one of its fixed values if given.

    The name is that of the flag. `argument("group")` is `--group` in a command, and `groups` in
    Python. Call this when the message is made, because only then is the caller known.
    """
    if value is None:
        return either(f"--{flag}", f"`{_ARGUMENTS.get(flag, flag)}`")
    return either(f"--{flag}={value}", f'{_ARGUMENTS.get(flag, flag)}="{value}"')


def with_value(flag: str, value: str) -> str:
    """Return a flag with a value of the user's, or the argument that it is in Python."""
    return either(f"--{flag}={shlex.quote(value)}", f"{_ARGUMENTS[flag]}={value!r}")


def reworded(text: str) -> str:
    return either(text, _FLAG.sub(lambda flag: argument(flag[1], flag[2]), text))


def in_callers_words(function: Callable[P, T]) -> Callable[P, T]:
    @functools.wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        try:
            return function(*args, **kwargs)
        except UserError as error:
            error.args = (reworded(str(error)),)
            raise

    return call
