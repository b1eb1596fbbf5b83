"""Show a result in a cell of Jupyter, with the same words and the same picture as its page."""

import html
import re
import tempfile
from collections.abc import Callable
from pathlib import Path

from thesis_repro.store.files import Document
from thesis_repro.summary import file_names


def page_as_cell(write_page: Callable[[Document, Path], None], content: Document) -> str:
    """Return the body of the page that this function writes. The page holds its own picture."""
    with tempfile.TemporaryDirectory() as folder:
        write_page(content, Path(folder))
        page = (Path(folder) / file_names.PAGE).read_text(encoding="utf-8")
    # A user's text is escaped, so these tags can only be the template's.
    body = page.partition("</h1>")[2].rpartition("</body>")[0]
    # A heading would enter the notebook's table of contents.
    return _cell(re.sub(r"<h2(.*?)</h2>", r'<p class="heading"\1</p>', body))


def text_as_cell(text: str) -> str:
    """Return printed text as HTML, with its lines as they are."""
    return _cell(f"<pre>{html.escape(text)}</pre>")


def _cell(body: str) -> str:
    # This loads Jinja, which a summary that is only printed should not wait for.
    from thesis_repro.summary.templating import render_page

    return render_page("thesis_repro.summary", "cell.html", body=body)
