"""Define what a check yields when it doubts an assumption, and the words that can answer it."""

import dataclasses
from collections.abc import Collection, Iterable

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
    UNTRAINED_INIT: (
        "You stated that the initial weights, and any frozen ones, were not trained on this data."
    ),
}


@dataclasses.dataclass(frozen=True)
class Objection:
    """An objection is a reason to withhold a certificate.

    Attributes:
        reason: The evidence and the cure, in the user's terms.
        word: The word that answers it, if only the user can know. It is None if the data refutes
            an assumption, in which case no word helps.
        true_if: What the user states by giving the word, such as "the rows were measured".
        column: The column whose values mark the rows that belong together, if there is one.
        earlier_words: The words that the user has given already.
    """

    reason: str
    word: str | None = None
    true_if: str = ""
    column: str | None = None
    earlier_words: tuple[str, ...] = ()

    @property
    def message(self) -> str:
        """The user reads the reason, and then how to give the word if there is one."""
        if self.word is None:
            return self.reason
        if self.earlier_words:
            # Without the earlier words, the next call would be asked for them again.
            words = [*self.earlier_words, self.word]
            answer = either(argument("assume", ",".join(words)), f"assume={words}")
        else:
            answer = argument("assume", self.word)
        return f"{self.reason} If {self.true_if}, confirm that with {answer}."


def words_given(assume: str | Iterable[str] | None) -> tuple[str, ...]:
    """Return the words of an `assume` argument in a fixed order, and refuse any unknown one."""
    if assume is None:
        return ()
    if isinstance(assume, str) or not isinstance(assume, Iterable):
        given = [assume]
    else:
        given = list(assume)
    for word in given:
        if not isinstance(word, str) or word not in WORDS:
            raise UserError(
                f"{argument('assume')} takes any of {', '.join(WORDS)}, and not {word!r}."
            )
    return tuple(word for word in WORDS if word in given)


def first_unanswered(objections: Iterable[Objection], assumed: Collection[str]) -> Objection | None:
    """Return the first objection that the user's words do not answer, or None."""
    for objection in objections:
        if objection.word not in assumed:
            return dataclasses.replace(objection, earlier_words=tuple(assumed))
    return None


def require_answered(objections: Iterable[Objection], assumed: Collection[str]) -> None:
    """Raise `Uncertifiable` unless the user's words answer every one of the objections."""
    objection = first_unanswered(objections, assumed)
    if objection:
        raise Uncertifiable(objection.message)
