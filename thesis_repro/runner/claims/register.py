"""This module gathers every claim, and finds claims by patterns over their ids."""

import fnmatch

from thesis_repro.runner.claims import chapter1, chapter2, chapter3, talk
from thesis_repro.runner.claims.model import Claim

CLAIMS = (*chapter1.CLAIMS, *chapter2.CLAIMS, *chapter3.CLAIMS, *talk.CLAIMS)


def matches(id: str, patterns: str) -> bool:
    """Return whether the id matches any of these shell patterns, which spaces separate."""
    return any(fnmatch.fnmatchcase(id, pattern) for pattern in patterns.split())


def claims_matching(patterns: str) -> list[Claim]:
    """Return the claims whose ids match any of these shell patterns."""
    return [claim for claim in CLAIMS if matches(claim.id, patterns)]


def readings_matching(patterns: str) -> list[Claim]:
    """Return the readings whose ids match. A second reading's id ends in ":2"."""
    return [each for claim in CLAIMS for each in claim.readings if matches(each.id, patterns)]
