"""Why claims differ, as far as we could find, by a pattern over their ids. The first match wins."""

REASONS: dict[str, str] = {}
