"""This module tells what a column's name suggests: an id, a unit that rows come from, or a time."""

import functools
import re

INDEX = "the index"  # the column that holds a DataFrame's index, if that has no name
SUBFOLDER = "subfolder"  # the column that holds the name of each file's folder inside its class

_IDS = {"id", "ids", "uid", "uuid", "guid", "idx", "identifier", "pid", "idcode", "mrn"}
_NUMBERS = {"no", "nr", "nbr", "num", "number", "code", "name", "key", "index"}
_UNITS = {
    *("patient", "subject", "subj", "participant", "person", "individual", "respondent"),
    *("customer", "client", "user", "member", "account", "firm", "company"),
    *("student", "speaker", "author", "device", "session", "animal", SUBFOLDER),
}
# Alone, these name a size as often as a unit.
_UNITS_WITH_A_NUMBER = {"household", "family"}
_TIMES = {
    *("date", "time", "datetime", "timestamp", "ts", "t"),
    *("period", "year", "quarter", "month", "week", "day", "hour", "step", "frame"),
}
# Ordinary words that merely end in "id".
_NO_IDS = re.compile(
    r".*(paid|valid|acid|lipid|fluid|liquid|solid|humid|rapid|hybrid|grid|oid|medicaid|covid|said"
    r"|laid|orchid|aphid|morbid|turbid|rigid|vivid|pyramid|madrid|david|afraid|squid|hominid|bid|kid)"
    r"|aid|lid|mid|did|rid|arid|raid|maid|resid"
)


@functools.lru_cache(maxsize=1024)
def _words(name: str) -> tuple[str, ...]:
    """Split a name such as `patientID`, `Patient id` or `patient_id` into lower-case words."""
    return tuple(word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name))


def names_an_index(name: str) -> bool:
    """Tell whether the name is one that pandas gives to row numbers, which may start again."""
    return _words(name) in (("index",), ("unnamed",))


def names_an_id(name: str) -> bool:
    """Tell whether the name is like `id`, `order_id`, `custid`, `id_person` or `patient_no`."""
    words = _words(name)
    if not words:
        return False
    last = words[-1]
    if last in _IDS or words[0] == "id" or words == ("nr",) or names_an_index(name):
        return True
    if last in _NUMBERS:
        return len(words) == 2 and words[0] in _UNITS | _UNITS_WITH_A_NUMBER
    return last.endswith("id") and not _NO_IDS.fullmatch(last)


def names_a_unit(name: str) -> bool:
    """Tell whether the name is of something that rows come from, like `patient` or `user_id`."""
    words = [word.removesuffix("id") for word in _words(name) if word not in _IDS | _NUMBERS]
    return len(words) == 1 and words[0] in _UNITS and _words(name)[0] not in _NUMBERS


def names_a_time(name: str) -> bool:
    """Tell whether the name is like `date`, `year`, `time_ms` or `created_at`."""
    words = _words(name)
    return not _TIMES.isdisjoint(words) or (len(words) > 1 and words[-1] == "at")
