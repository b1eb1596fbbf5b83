"""What a check returns when it doubts an assumption, and the user's words that can answer it."""

from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

from thesis_repro.errors import Uncertifiable, UserError
from thesis_repro.wording import argument, either

INDEPENDENT_ROWS = "independent_rows"
FIXED_SCALING = "fixed_scaling"
SAME_SOURCE = "same_source"
UNTOUCHED_HOLDOUT = "untouched_holdout"
UNTRAINED_INIT = "untrained_init"

# Each word that `assume` takes, with the sentence that it adds to a certificate's assumptions.
WORDS = {
    INDEPENDENT_ROWS: (
        "You stated that the rows were drawn independently, whatever their ids or order suggest."
    ),
    FIXED_SCALING: "You stated that the scaling of the inputs was fixed without this data.",
    SAME_SOURCE: (
        "You stated that the examples behind each bound come from the source on which the model "
        "will be used, even where they differ from the other data."
    ),
    UNTOUCHED_HOLDOUT: (
        "You stated that the examples which were set aside influenced no choice, not even when to "
        "stop training."
    ),
    UNTRAINED_INIT: "You stated that the initial weights were not trained on this data.",
}


class Objection(NamedTuple):
    """A reason to withhold a certificate.

    Attributes:
        message: The evidence and the cure, in the user's terms.
        word: The word that answers it, if only the user can know. None if the data refutes an
            assumption, in which case no word helps.
        column: The column whose values mark the rows that belong together, if there is one.
    """

    message: str
    word: str | None = None
    column: str | None = None


def words_given(assume: Any) -> tuple[str, ...]:
    """Return the words of an `assume` argument in a fixed order, and refuse any unknown one."""
    is_list = isinstance(assume, Iterable) and not isinstance(assume, str)
    given: list[Any] = [] if assume is None else list(assume) if is_list else [assume]
    for word in given:
        if word not in WORDS:
            raise UserError(
                f"{argument('assume')} takes any of {', '.join(WORDS)}, and not {word!r}."
            )
    return tuple(word for word in WORDS if word in given)


def first_unanswered(objections: Iterable[Objection], assumed: Collection[str]) -> Objection | None:
    """Return the first objection that the user's words do not answer, or None."""
    for objection in objections:
        if objection.word in assumed:
            continue
        if objection.word and assumed:
            # The cure repeats the earlier words, which would otherwise be asked for again.
            words = [*assumed, objection.word]
            cure = either(f"--assume={','.join(words)}", f"assume={words}")
            message = objection.message.replace(argument("assume", objection.word), cure)
            return objection._replace(message=message)
        return objection
    return None


def require_answered(objections: Iterable[Objection], assumed: Collection[str]) -> None:
    """Raise `Uncertifiable` unless the user's words answer every one of the objections."""
    objection = first_unanswered(objections, assumed)
    if objection:
        raise Uncertifiable(objection.message)
