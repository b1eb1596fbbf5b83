"""Name an argument in a message as its caller writes it: as a flag, or as a keyword in Python."""

import contextlib
import contextvars
import shlex
from collections.abc import Iterator

_IS_COMMAND = contextvars.ContextVar("is_command", default=False)
# What Python callers write for the flags whose names they do not share.
_IN_PYTHON = {
    "allow_code": "allow_code=True",
    "allow_overlap": "allow_overlap=True",
    "data": "x",
    "group": "groups",
    "out": "folder",
    "per_class": "per_class=True",
}


@contextlib.contextmanager
def as_command(is_command: bool = True) -> Iterator[None]:
    """Have every message that is made inside this block speak of flags, or else of keywords."""
    token = _IS_COMMAND.set(is_command)
    try:
        yield
    finally:
        _IS_COMMAND.reset(token)


def in_command() -> bool:
    """Tell whether messages now speak of flags, so that another process can be told to."""
    return _IS_COMMAND.get()


def either(for_commands: str, for_python: str) -> str:
    """Return the text that suits the caller."""
    return for_commands if in_command() else for_python


def argument(flag: str, value: str | None = None) -> str:
    """Return an argument's name as the caller writes it, with one of its fixed values if given.

    The name is that of the flag. `argument("group")` is `--group` in a command, and `groups` in
    Python. Call this when the message is made, because only then is the caller known.
    """
    keyword = _IN_PYTHON.get(flag, flag)
    if value is None:
        return either(f"--{flag}", f"`{keyword}`")
    return either(f"--{flag}={value}", f'{keyword}="{value}"')


def with_value(flag: str, value: str) -> str:
    """Return a flag with a value of the user's, or the argument that it is in Python."""
    return either(f"--{flag}={shlex.quote(value)}", f"{_IN_PYTHON.get(flag, flag)}={value!r}")
