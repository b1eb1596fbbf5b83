"""A Markdown extension that renders formulas as MathML, so the site needs no outside script."""

import html
import re

from latex2mathml.converter import convert
from markdown import Extension, Markdown
from markdown.postprocessors import Postprocessor

_FORMULA = re.compile(r'<div class="arithmatex">\\\[(.*?)\\\]</div>', re.DOTALL)


class _ToMathML(Postprocessor):
    def run(self, text: str) -> str:
        return _FORMULA.sub(lambda found: convert(html.unescape(found[1]), display="block"), text)


class Formulas(Extension):
    """It converts each formula that the extension `arithmatex` has marked."""

    def extendMarkdown(self, md: Markdown) -> None:
        md.postprocessors.register(_ToMathML(md), "formulas", priority=0)
