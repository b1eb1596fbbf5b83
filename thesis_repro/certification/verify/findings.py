"""What `verify` found, as three lists. A field that no check has settled is taken on trust."""

import collections
import textwrap
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

Entry = dict[str, Any]  # a certificate as its file has it
Subjects = dict[str, list[Entry]]

FILE = "the file"
_OF_THE_FILE = (
    *("examples", "seed", "classes", "divide_by", "training", "settings"),
    *("chance", "requirement"),
)


class Settled(NamedTuple):
    """What a check that passes returns."""

    fields: Sequence[str]
    but: Sequence[str] = ()  # in words, what it leaves on trust all the same


class Finding(NamedTuple):
    subject: str
    failure: str | None
    settled: Settled = Settled(())


def attempt(subject: str, check: Callable[..., Settled], *arguments: Any) -> Finding:
    try:
        return Finding(subject, None, check(*arguments))
    except (ValueError, ArithmeticError) as error:
        return Finding(subject, str(error).rstrip("."))
    except (LookupError, TypeError, AttributeError) as error:
        return Finding(subject, f"the ledger is damaged ({error!r})")


def require(condition: Any, failure: str) -> None:
    if not condition:
        raise ValueError(failure)


def require_hash(name: str, digest: str, entry: Entry) -> None:
    require(digest == entry["hashes"][name], f"the {name} is not the one that was certified")


class Report:
    def __init__(self, content: Entry, subjects: Subjects, findings: Iterable[Finding]) -> None:
        self._content, self._subjects, self._findings = content, subjects, [*findings]
        self.failures = [f"{f.subject}: {f.failure}" for f in self._findings if f.failure]
        present = {FILE: [name for name in _OF_THE_FILE if content.get(name) is not None]}
        for subject, entries in subjects.items():
            present[subject] = [*dict.fromkeys(name for e in entries for name in _fields(e))]
        self.recomputed: dict[str, list[str]] = {}
        self.trusted: dict[str, list[str]] = {}
        for subject, names in present.items():
            own = [finding for finding in self._findings if finding.subject == subject]
            settled = {name for finding in own for name in finding.settled.fields}
            if any(finding.failure for finding in own):
                settled = set()
            self.recomputed[subject] = [name for name in names if name in settled]
            self.trusted[subject] = [name for name in names if name not in settled]

    def __str__(self) -> str:
        entries = [entry for each in self._subjects.values() for entry in each]
        left = [text for finding in self._findings for text in finding.settled.but]
        assumed = [str(text) for entry in entries for text in entry.get("assumptions", ())]
        holders = [self._content, *self._content.get("series", [])]
        lists = {
            "Recomputed": _grouped(self.recomputed),
            "Taken on trust": [*_grouped(self.trusted), *left, *assumed],
            "Stored notes": [str(text) for each in holders for text in each.get("warnings", ())],
        }
        lines = [*(f"FAILED  {failure}" for failure in self.failures), self._verdict(entries)]
        for title, items in lists.items():
            lines += ["", f"{title}:"]
            for item in dict.fromkeys(items or ["none"]):
                lines += textwrap.wrap(item, 96, initial_indent="- ", subsequent_indent="  ")
        return "\n".join(lines)

    def _verdict(self, entries: list[Entry]) -> str:
        if self.failures:
            return "NOT verified."
        deltas = ", ".join(dict.fromkeys(f"{entry['delta']:g}" for entry in entries))
        return f"Verified: what is listed as recomputed, and nothing else. Delta is {deltas}."


def _fields(entry: Entry) -> Iterator[str]:
    for name, value in entry.items():
        if name in ("inputs", "hashes") and isinstance(value, dict):
            yield from (f"{name}.{inner}" for inner in value if value[inner] is not None)
        elif name != "assumptions" and value is not None and not _is_unused(entry, name):
            yield name


def _is_unused(entry: Entry, name: str) -> bool:
    return (
        name == "kl"
        and entry["classifier"] != "gibbs"
        and entry["method"] not in ("margin", "one_draw")
    )


def _grouped(fields: dict[str, list[str]]) -> list[str]:
    groups = collections.defaultdict(list)
    for subject, names in fields.items():
        if names:
            groups[", ".join(names)].append(subject)
    return [f"{', '.join(subjects)}: {names}" for names, subjects in groups.items()]
