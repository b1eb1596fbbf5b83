"""The error that the command line shows without a traceback."""

import re


class UserError(ValueError):
    """A mistake that the user can mend. The message names the cause and the cure."""


class Uncertifiable(UserError):
    """No PAC-Bayes bound covers this model. A hold-out bound still may."""


def first_line(error: BaseException) -> str:
    """The gist of a library's error, short enough for a message of ours."""
    text = re.sub(r"\x1b\[\d+m|\{\{.*?\}\}", "", str(error))
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    telling = (line for line in lines if not line.startswith("Exception encountered"))
    return next(telling, type(error).__name__)[:200]
