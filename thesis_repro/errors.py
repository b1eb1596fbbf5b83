"""The error that the command line shows without a traceback."""

import re
from typing import Any


class UserError(ValueError):
    """A mistake that the user can mend. The message names the cause and the cure."""


class Uncertifiable(UserError):
    """One kind of certificate cannot be given for this model or data. Another kind still may."""


def first_line(error: BaseException) -> str:
    """The gist of a library's error, short enough for a message of ours."""
    text = re.sub(r"\x1b\[\d+m|\{\{.*?\}\}", "", str(error))
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    telling = [line for line in lines if not line.startswith("Exception encountered")]
    # A line that ends in a colon only announces the reason.
    end = next((i for i, line in enumerate(telling, 1) if not line.endswith(":")), len(telling))
    return " ".join(line[:200] for line in telling[:end])[:400] or type(error).__name__


def quoted(value: Any) -> str:
    """A user's cell or name, cut to a length that fits a message."""
    text = str(value)
    return repr(text if len(text) <= 60 else text[:57] + "...")
