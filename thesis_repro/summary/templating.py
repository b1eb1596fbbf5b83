"""Fill in the templates of every page. Text is escaped in HTML and SVG, so that it stays text."""

import base64
from pathlib import Path

import jinja2

from thesis_repro.summary import user_text
from thesis_repro.summary.tables import escape_markdown


def render_page(package: str, name: str, /, **values: object) -> str:
    """Return the template `name`, from the `templates` folder of `package`, filled in."""
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(package),
        autoescape=jinja2.select_autoescape(["html", "svg"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters["md"] = escape_markdown
    templates.filters["md_text"] = user_text.as_markdown
    templates.filters["md_message"] = user_text.message_as_markdown
    templates.filters["split_at_code"] = user_text.split_at_code
    templates.filters["embedded"] = _embedded
    return templates.get_template(name).render(**values)


def _embedded(path: Path) -> str:
    """Return a file's bytes in base 64, as a page holds a picture."""
    return base64.b64encode(path.read_bytes()).decode()
