"""This module joins the report's Markdown pages into one HTML page that needs no other file."""

import base64
import re
from collections.abc import Mapping
from pathlib import Path

from markdown_it import MarkdownIt
from markdown_it.token import Token

from thesis_repro.summary.templating import render_page


def single_page(pages: Mapping[str, str], folder: Path) -> str:
    """Return the pages as HTML, with the folder's pictures embedded and the links led within."""
    # With raw HTML off, any text that looks like a tag stays text.
    parser = MarkdownIt("commonmark", {"html": False}).enable("table")
    bodies = {}
    for name, text in pages.items():
        stem, tokens = Path(name).stem, parser.parse(text)
        for token, following in zip(tokens, tokens[1:], strict=False):
            if token.type == "heading_open":
                token.attrSet("id", f"{stem}-{_anchor(following.content)}")
            for child in following.children or ():
                _make_local(child, stem, folder)
        bodies[stem] = parser.renderer.render(tokens, parser.options, {})
    return render_page("thesis_repro.reporting", "report.html", bodies=bodies)


def _anchor(heading: str) -> str:
    """Return the anchor that Markdown's renderers make from a heading."""
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")


def _make_local(token: Token, page: str, folder: Path) -> None:
    """Embed an image's file, or lead a link to the place that its target has in the one page."""
    if token.type == "image":
        picture = (folder / str(token.attrGet("src"))).read_bytes()
        token.attrSet("src", f"data:image/png;base64,{base64.b64encode(picture).decode()}")
    elif token.type == "link_open":
        file, _, anchor = str(token.attrGet("href")).partition("#")
        target = Path(file).stem or page
        token.attrSet("href", f"#{target}-{anchor}" if anchor else f"#{target}")
