"""This module reads labels and groups' ids as text, and finds their gaps and other spellings."""

import collections
import itertools
import re
from collections.abc import Collection, Iterable, Sequence

import numpy as np

from thesis_repro.data.cells import distinct_cells, folded, is_na_a_code, name_of, trimmed
from thesis_repro.data.given import ColumnLike, LabelsLike
from thesis_repro.data.origin import Origin
from thesis_repro.errors import UserError, quoted
from thesis_repro.wording import argument

# "None", "-" and "?" are missing from this list, because each is some data set's class.
_GAP = re.compile(r"|na|n/a|nan|<na>|null|#n/a|#div/0!|#value!|#ref!|#num!|#name\?|#null!")
_NUMBER = re.compile(r"-?(\d+\.?\d*|\.\d+)")
_MOST_NOTED = 5


def are_numbers(texts: Iterable[str]) -> bool:
    """Say whether every text is a plain decimal number."""
    return all(_NUMBER.fullmatch(text) for text in texts)


def spelling_key(text: str) -> str:
    """Return what the spellings of one name share, such as Yes and YES, or 2 and 2.0."""
    return re.sub(r"^(-?\d+)\.0+$", r"\1", folded(text))


def written_names(
    cells: ColumnLike, origin: Origin, what: str, cure: str, known: Collection[str] = ()
) -> tuple[list[str], np.ndarray]:
    """Return the distinct texts of a column that may have no gap, and each row's place among them.

    Args:
        cells: One label, or one group's id, for each row.
        origin: The table that they belong to.
        what: What messages call one of them.
        cure: What to advise for a gap.
        known: Names that the user listed, which are no gaps whatever they look like.
    """
    distinct, places = distinct_cells(cells)
    texts = [name_of(cell) for cell in distinct]
    values = set(known)
    if is_na_a_code(map(trimmed, texts)):
        values.add("NA")
    for place, text in enumerate(texts):
        if trimmed(text) not in values and _GAP.fullmatch(folded(text)):
            row = origin.place(int(np.argmax(places == place)))
            written = f", only the gap {quoted(text)}" if text.strip() else ""
            raise UserError(f"{origin.name} has no {what} {row}{written}. {cure}")
    return texts, places


def one_name_each(texts: Sequence[str], counts: Sequence[int]) -> list[str]:
    """Return the commonest spelling of each name, in sorted order."""
    names: dict[str, str] = {}
    commonest_first = sorted(zip(np.negative(counts), map(trimmed, texts), strict=True))
    for _, text in commonest_first:
        names.setdefault(spelling_key(text), text)
    return in_sorted_order(names.values())


def order_depends_on_spelling(texts: Sequence[str]) -> bool:
    """Say whether a name sorts between two spellings of another, as in Yes, no and yes."""
    keys = [spelling_key(text) for text in in_sorted_order(set(map(trimmed, texts)))]
    runs = [key for key, _ in itertools.groupby(keys)]
    return len(runs) > len(set(runs))


def in_sorted_order(names: Iterable[str]) -> list[str]:
    """Sort names as Keras sorts them, but by value if all are numbers."""
    names = sorted(names)
    return sorted(names, key=float) if are_numbers(names) else names


def places_among(names: Sequence[str], texts: Sequence[str]) -> list[int | None]:
    """Find each text among the names: as it is written, or else as the only one that it spells."""
    exact = {name: place for place, name in enumerate(names)}
    similar = collections.defaultdict(list)
    for name, place in exact.items():
        similar[_loose_key(name)].append(place)
    found: list[int | None] = []
    for text in texts:
        candidates = similar.get(_loose_key(text), [])
        if text in exact:
            found.append(exact[text])
        elif trimmed(text) in exact:
            found.append(exact[trimmed(text)])
        elif len(candidates) == 1:
            found.append(candidates[0])
        else:
            found.append(None)
    return found


def place_of_class(given: object, classes: Sequence[str]) -> int | None:
    """Return the place of the class that a user named, or None if it is none of these."""
    name = name_of(given)
    # True and 1 are one class, whichever of them the labels have.
    twin = {"true": "1", "false": "0", "1": "True", "0": "False"}.get(folded(name), name)
    return next((place for place in places_among(classes, [name, twin]) if place is not None), None)


def spelling_notes(labels: LabelsLike, names: Sequence[str] | None) -> list[str]:
    """Return a note on the labels that were taken for a class that is spelt otherwise, if any."""
    cells = np.asarray(labels)
    if not names or cells.dtype.kind not in "OSU" or cells.shape[1:] not in ((), (1,)):
        return []
    distinct, _ = distinct_cells(cells.reshape(-1))
    texts = [name_of(cell) for cell in distinct]
    pairs = [
        f"{quoted(text)} as {quoted(names[place])}"
        for text, place in zip(texts, places_among(names, texts), strict=True)
        if place is not None and text != names[place]
    ]
    if not pairs:
        return []
    shown = ", ".join(pairs[:_MOST_NOTED])
    if len(pairs) > _MOST_NOTED:
        shown += ", and more"
    return [
        f"Some labels look like other spellings of a class, and were read as that class: {shown}. "
        f"If they are classes of their own, list them all with {argument('classes')}."
    ]


def _loose_key(text: str) -> str:
    """Return a spelling's key without zeros in front, so that a file's 07 finds the class 7."""
    key = spelling_key(text)
    if key.isdecimal():
        return key.lstrip("0") or "0"
    return key
