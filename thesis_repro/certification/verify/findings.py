"""Record what each check of `verify` found, and report it as three lists.

A field of a ledger counts as recomputed only if a check names it. Every other is taken on trust.
"""

import collections
import textwrap
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, ParamSpec

from thesis_repro.store.files import Document
from thesis_repro.summary.cell import text_as_cell

P = ParamSpec("P")

# A certificate as its file has it. It stays raw JSON, because the file may be damaged or forged,
# and `verify` may not use the class that issued it.
StoredLedger = dict[str, Any]
Entry = StoredLedger
# The ledgers of a file, under the names that the report gives them, such as "certificate 2".
Subjects = dict[str, list[StoredLedger]]

FILE = "the file"  # the subject of a finding that is about no single ledger
_FIELDS_OF_THE_FILE = (
    "examples",
    "seed",
    "classes",
    "divide_by",
    "training",
    "settings",
    "chance",
    "requirement",
)
_LINE_WIDTH = 96
# An evaluation can have thousands of ledgers, and the report lists no more than these.
_MOST_FAILURES = 20
_MOST_SUBJECTS = 12


class Settled(NamedTuple):
    """A check that passes returns what it has settled.

    Attributes:
        fields: The fields that it has recomputed, such as "n" or "inputs.steps".
        on_trust: Sentences on what it could not check.
        unconfirmed: Sentences on what it was asked to check, and could neither confirm nor refute.
    """

    fields: Sequence[str]
    on_trust: Sequence[str] = ()
    unconfirmed: Sequence[str] = ()


class Finding(NamedTuple):
    """A finding is the outcome of one check on one subject. It passed if `failure` is None."""

    subject: str
    failure: str | None
    settled: Settled = Settled(())

    def __repr__(self) -> str:
        outcome = "passed" if self.failure is None else f"FAILED, {self.failure}"
        return f"<Finding on {self.subject}: {outcome}>"


def attempt(
    subject: str, check: Callable[P, Settled], *args: P.args, **kwargs: P.kwargs
) -> Finding:
    """Run a check, and return its outcome. A missing or malformed field is a failure too."""
    try:
        return Finding(subject, None, check(*args, **kwargs))
    except (ValueError, ArithmeticError) as error:
        return Finding(subject, str(error).rstrip(".") or repr(error))
    except (LookupError, TypeError, AttributeError) as error:
        return Finding(subject, f"the ledger is damaged ({error!r})")


def require(condition: object, failure: str) -> None:
    """Fail the running check with this message, unless the condition holds."""
    if not condition:
        raise ValueError(failure)


def require_hash(name: str, digest: str, ledger: StoredLedger) -> None:
    """Fail the running check unless the ledger records this hash under this name."""
    require(digest == ledger["hashes"][name], f"the {name} is not the one that was certified")


class Report:
    """A report sums up the findings on one file. `print` gives the output of `verify`.

    Attributes:
        failures: One line for each check that failed.
        unconfirmed: One line for each check that could neither confirm nor refute its subject.
        recomputed: For each subject, the fields that a check has settled.
        trusted: For each subject, all its other fields.
    """

    def __init__(self, content: Document, subjects: Subjects, findings: Iterable[Finding]) -> None:
        self._content = content
        self._ledgers = [ledger for ledgers in subjects.values() for ledger in ledgers]
        self._findings = list(findings)
        self.failures = [
            f"{finding.subject}: {finding.failure}" for finding in self._findings if finding.failure
        ]
        self.unconfirmed = [
            f"{finding.subject}: {text}"
            for finding in self._findings
            for text in finding.settled.unconfirmed
        ]
        self.recomputed: dict[str, list[str]] = {}
        self.trusted: dict[str, list[str]] = {}
        for subject, names in _fields_by_subject(content, subjects).items():
            settled = self._settled_fields(subject)
            self.recomputed[subject] = [name for name in names if name in settled]
            self.trusted[subject] = [name for name in names if name not in settled]

    def __str__(self) -> str:
        lines = [f"FAILED  {failure}" for failure in self.failures[:_MOST_FAILURES]]
        if len(self.failures) > _MOST_FAILURES:
            lines.append(f"FAILED  {len(self.failures) - _MOST_FAILURES:,} more checks")
        for text in self.unconfirmed[:_MOST_FAILURES]:
            lines.append(textwrap.fill(f"UNCONFIRMED  {text}.", _LINE_WIDTH))
        lines.append(textwrap.fill(self._verdict(), _LINE_WIDTH))
        lines += _as_list("Recomputed", _grouped(self.recomputed))
        lines += _as_list("Taken on trust", self._taken_on_trust())
        lines += _as_list("Stored notes", self._stored_notes())
        return "\n".join(lines)

    def __repr__(self) -> str:
        count = len(self._findings)
        if self.failures:
            return f"<Report: NOT verified. {len(self.failures)} of {count} checks failed.>"
        return f"<Report: All {count} checks passed. Print it for what is taken on trust.>"

    def _repr_html_(self) -> str:
        """Return the printed report, for Jupyter."""
        return text_as_cell(str(self))

    def _settled_fields(self, subject: str) -> set[str]:
        """Return the fields that a subject's checks have settled: none, if one of them failed."""
        findings = [finding for finding in self._findings if finding.subject == subject]
        if any(finding.failure for finding in findings):
            return set()
        return {name for finding in findings for name in finding.settled.fields}

    def _verdict(self) -> str:
        if self.failures:
            return "NOT verified. Do not rely on these bounds until the checks above pass."
        if self.unconfirmed:
            return "NOT confirmed, and not refuted either. Check it where the result was made."
        deltas = ", ".join(dict.fromkeys(f"{ledger['delta']:g}" for ledger in self._ledgers))
        return (
            f"Verified: each bound follows from the numbers in the file, with delta = {deltas}. "
            "Only what is listed as recomputed was checked. The bounds also rely on everything "
            "that is listed as taken on trust."
        )

    def _taken_on_trust(self) -> list[str]:
        items = _grouped(self.trusted)
        for finding in self._findings:
            items += finding.settled.on_trust
        for ledger in self._ledgers:
            items += [str(text) for text in ledger.get("assumptions", ())]
        return items

    def _stored_notes(self) -> list[str]:
        notes = []
        for holder in (self._content, *self._content.get("series", [])):
            notes += [str(text) for text in holder.get("warnings", ())]
        return notes


def _fields_by_subject(content: Document, subjects: Subjects) -> dict[str, list[str]]:
    """Return the names of the fields that the file and each of its subjects have."""
    fields = {FILE: [name for name in _FIELDS_OF_THE_FILE if content.get(name) is not None]}
    evaluation = content.get("evaluation", {})
    fields[FILE] += [f"evaluation.{name}" for name in evaluation if evaluation[name] is not None]
    for subject, ledgers in subjects.items():
        names = [name for ledger in ledgers for name in _fields_of(ledger)]
        fields[subject] = list(dict.fromkeys(names))
    return fields


def _fields_of(ledger: StoredLedger) -> Iterator[str]:
    """Yield the name of each field that has a value, in the form "n" or "inputs.steps"."""
    for name, value in ledger.items():
        if value is None or name == "assumptions":
            continue
        if name == "kl" and not _uses_kl(ledger):
            continue
        if name in ("inputs", "hashes") and isinstance(value, dict):
            yield from (f"{name}.{inner}" for inner in value if value[inner] is not None)
        else:
            yield name


def _uses_kl(ledger: StoredLedger) -> bool:
    return ledger["classifier"] == "gibbs" or ledger["method"] in ("margin", "one_draw")


def _grouped(fields: dict[str, list[str]]) -> list[str]:
    """Return a line for each list of fields, with all the subjects that have just that list."""
    groups = collections.defaultdict(list)
    for subject, names in fields.items():
        if names:
            groups[", ".join(names)].append(subject)
    return [f"{_listed(subjects)}: {names}" for names, subjects in groups.items()]


def _listed(subjects: Sequence[str]) -> str:
    """Return the subjects in one line, of which only the first few are named."""
    named = ", ".join(subjects[:_MOST_SUBJECTS])
    more = len(subjects) - _MOST_SUBJECTS
    return f"{named} and {more:,} more" if more > 0 else named


def _as_list(title: str, items: Sequence[str]) -> list[str]:
    """Return the lines of a list under a title, with each item once."""
    lines = ["", f"{title}:"]
    for item in dict.fromkeys(items or ["none"]):
        lines += textwrap.wrap(item, _LINE_WIDTH, initial_indent="- ", subsequent_indent="  ")
    return lines
