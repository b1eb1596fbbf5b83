"""This module has the errors that users can mend, and helpers for their messages."""

import re


class UserError(ValueError):
    """This error reports a mistake that the user can mend, with its cause and its cure.

    The command line shows it without a traceback.
    """


class Uncertifiable(UserError):
    """This error rules out one kind of certificate for a model or its data, but not the others."""


def first_line(error: BaseException) -> str:
    """Return the gist of a library's error, short enough to go into a message of ours."""
    text = re.sub(r"\x1b\[\d+m|\{\{.*?\}\}", "", str(error))
    gist = []
    for line in map(str.strip, text.splitlines()):
        if not line or line.startswith("Exception encountered"):
            continue
        gist.append(line[:200])
        # A line that ends in a colon only announces the reason.
        if not line.endswith(":"):
            break
    if not gist:
        return type(error).__name__
    return " ".join(gist)[:400]


def quoted(value: object) -> str:
    """Return a user's cell or name in quotes, cut to a length that fits a message."""
    text = str(value)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def counted(count: int, noun: str) -> str:
    """Return a count with its noun, such as "1 row" or "2,000 rows"."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"
