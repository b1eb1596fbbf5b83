"""A hook for MkDocs. It renders formulas as MathML, so the site needs no outside script."""

import html
import re
from typing import Any

from latex2mathml.converter import convert

_FORMULA = re.compile(r'<div class="arithmatex">\\\[(.*?)\\\]</div>', re.DOTALL)


def on_page_content(page_html: str, **_: Any) -> str:
    return _FORMULA.sub(lambda found: convert(html.unescape(found[1]), display="block"), page_html)
