"""This module judges the central statements by their claims, and says which parts hold."""

from collections.abc import Mapping, Sequence

from thesis_repro.reporting.outcomes import PASSES, ClaimVerdict, StatementVerdict
from thesis_repro.runner.claims.register import matches
from thesis_repro.runner.claims.statements import Statement


def judge_statement(statement: Statement, claims: Sequence[ClaimVerdict]) -> StatementVerdict:
    """Return the verdict on a statement, with a sentence that names its failures and conditions."""
    parts = {
        words: [claim for claim in claims if matches(claim.id, patterns)]
        for words, patterns in statement.parts.items()
    }
    own = [claim for part in parts.values() for claim in part]
    verdict = _overall(own)
    sentences = []
    if verdict == "holds in part":
        sentences += _on_parts(parts)
    if verdict != "not run":
        sentences += _on_conditions(own)
    ids = [claim.id for claim in own]
    return StatementVerdict(statement.chapter, statement.text, verdict, " ".join(sentences), ids)


def _overall(claims: Sequence[ClaimVerdict]) -> str:
    """Return the verdict on a statement that these claims decide."""
    verdicts = {claim.verdict for claim in claims}
    if "not_run" in verdicts:
        return "not run"
    if verdicts == {"reproduced"}:
        return "holds"
    if verdicts.issubset(PASSES):
        return "holds conditionally"
    if verdicts.intersection(PASSES):
        return "holds in part"
    if len(verdicts) == 1:
        return verdicts.pop().replace("_", " ")
    return "not matched"


def _on_parts(parts: Mapping[str, Sequence[ClaimVerdict]]) -> list[str]:
    """Return a sentence for each outcome, which lists the parts that have it."""
    by_outcome: dict[str, list[str]] = {}
    for words, claims in parts.items():
        verdict = _overall(claims)
        passes = sum(claim.verdict in PASSES for claim in claims)
        if verdict == "holds in part":
            outcome = f"holds in {passes} of {len(claims)} cases"
            if untested := sum(claim.verdict == "untested" for claim in claims):
                outcome += f" ({untested} untested)"
        else:
            outcome = "holds" if passes else f"is {verdict}"
        by_outcome.setdefault(outcome, []).append(words)
    return [f"It {outcome} {_listed(words)}." for outcome, words in by_outcome.items()]


def _on_conditions(claims: Sequence[ClaimVerdict]) -> list[str]:
    """Return sentences on the readings and the settings that the passes rest on."""
    readings = [claim.only_reading for claim in claims if claim.only_reading]
    sentences = []
    for words in dict.fromkeys(readings):
        count = readings.count(words)
        subject = "One case holds" if count == 1 else f"{count} cases hold"
        sentences.append(f"{subject} only {words}.")
    if subjects := list(dict.fromkeys(name for claim in claims for name in claim.depends_on)):
        sentences.append(f"It depends on {_listed(subjects)}.")
    return sentences


def _listed(items: Sequence[str]) -> str:
    """Return the items as a list in words, such as "a, b and c"."""
    *first, last = items
    return f"{', '.join(first)} and {last}" if first else last
