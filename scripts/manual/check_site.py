"""Checks what Zensical does not: links to files, pages left out of the menu, and outside scripts.

scripts/docs runs this in the folder that has mkdocs.yml, the gathered `pages` and the built `site`.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote, urlsplit

_ADDRESS = re.compile(r'<(a|img|script|link)\b[^>]*? (?:href|src)="([^"]*)"')


def faults_of_menu() -> Iterator[str]:
    """Yield a sentence on each page of docs/ that the menu lacks, and each entry without a page."""
    listed = set(re.findall(r"[\w/.-]+\.md$", Path("mkdocs.yml").read_text("utf-8"), re.MULTILINE))
    for page in Path("pages").glob("docs/*.md"):
        if f"docs/{page.name}" not in listed:
            yield f"docs/{page.name} is not in the nav of mkdocs.yml."
    for name in listed:
        if not Path("pages", name).exists():
            yield f"The nav of mkdocs.yml lists {name}, which does not exist."


def faults_of_page(page: Path) -> Iterator[str]:
    """Yield a sentence on each file that the page links to in vain, or loads from the web."""
    for tag, address in _ADDRESS.findall(page.read_text("utf-8")):
        parts = urlsplit(address)
        if parts.netloc and tag != "a":
            yield f"{page} loads {address}, so it needs the network."
        elif not parts.scheme and not (page.parent / unquote(parts.path)).exists():
            yield f"{page} links to {address}, which does not exist."


def main() -> None:
    faults = list(faults_of_menu())
    for page in Path("site").rglob("*.html"):
        # Only a web server shows the page for a wrong address, whose links start at its root.
        if page.name != "404.html":
            faults += faults_of_page(page)
    if faults:
        sys.exit("\n".join(sorted(set(faults))))


if __name__ == "__main__":
    main()
