"""Every claim."""

import fnmatch

from thesis_repro.runner.claims import chapter1, chapter2, chapter3, talk
from thesis_repro.runner.claims.model import Claim

CLAIMS = (*chapter1.CLAIMS, *chapter2.CLAIMS, *chapter3.CLAIMS, *talk.CLAIMS)


def matches(id: str, patterns: str) -> bool:
    """`patterns` are shell patterns, separated by spaces."""
    return any(fnmatch.fnmatchcase(id, pattern) for pattern in patterns.split())


def claims_matching(patterns: str) -> list[Claim]:
    return [claim for claim in CLAIMS if matches(claim.id, patterns)]
