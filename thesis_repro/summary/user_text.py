"""Keep a user's names as plain text in a terminal, a page, a picture and Markdown."""

import re
import unicodedata

from thesis_repro.summary.tables import escape_markdown

# Python calls these unprintable, but some scripts and emoji are spelt with them.
_JOINERS = "\u200c\u200d"
# A message quotes a user's names, which stay text whatever they hold. Outside quotes, code is what
# stands in backticks, a flag, or a keyword with its value.
_QUOTED_OR_CODE = re.compile(
    r"""(?<![^\s(=\[])(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")
    | (?<![^\s(])(?:
        `(?P<marked>[a-z_][\w.=() -]*)`
        | (?P<bare>--[a-z_]+(?:=[\w:]+)? | [a-z_]+=(?:"[\w:]+"|'\w+'))
    )(?![^\s.,:;)'])""",
    re.VERBOSE,
)
# GitHub and Hugging Face make links of bare addresses.
_ADDRESS = re.compile(r"(?<=www)\.|:(?=//)|@", re.IGNORECASE)


def printable(text: str) -> str:
    """Return the text with each control character spelt out, as Python would write it.

    Such a character could steer a terminal, reverse the rest of a line or make an SVG unreadable.
    """
    if text.isprintable():
        return text
    return "".join(char if _is_harmless(char) else ascii(char)[1:-1] for char in text)


def shortened(text: str, width: int) -> str:
    """Return a name in about this many columns. Its middle goes, since names often end unlike."""
    if any(unicodedata.east_asian_width(char) in "WF" for char in text):
        width //= 2
    if len(text) <= width:
        return text
    end = (width - 3) // 2
    return f"{text[: width - 3 - end]}...{text[-end:]}"


def as_label(text: str) -> str:
    """Return text that Matplotlib shows as it is, with no mathematics between its dollars."""
    # A legend would hide a label that starts with an underscore.
    return re.sub("^_", " _", text).replace("$", r"\$")


def split_at_code(message: str) -> list[str]:
    """Return the pieces of a message, without backticks. Every second piece is code."""
    pieces, start = [], 0
    for match in _QUOTED_OR_CODE.finditer(message):
        if code := match["marked"] or match["bare"]:
            pieces += [message[start : match.start()], code]
            start = match.end()
    return [*pieces, message[start:]]


def as_markdown(text: str) -> str:
    """Return Markdown that shows just this text, anywhere but at the start of a line."""
    return _ADDRESS.sub(r"\\\g<0>", escape_markdown(text))


def message_as_markdown(message: str) -> str:
    """Return a message in Markdown, with the names of arguments as code and all else as text."""
    pieces = split_at_code(message)
    return "".join(
        f"`{piece}`" if place % 2 else as_markdown(piece) for place, piece in enumerate(pieces)
    )


def _is_harmless(char: str) -> bool:
    return char.isprintable() or char in _JOINERS or unicodedata.category(char) == "Zs"
