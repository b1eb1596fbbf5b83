"""Decide whether a result of `certify` or `train` meets the user's requirement."""

import datetime

from thesis_repro.store.files import Document
from thesis_repro.summary import text
from thesis_repro.summary.sums import amount, printed


def verdict_on(content: Document, limit: float) -> Document:
    """Return the record of a requirement: its `limit`, whether it is `met`, why, and the `date`.

    The result's first bound, and any for that predictor's classes, must be at most `limit`, in the
    loss's units. They must also prove that the predictor is better than a constant guess.
    """
    first = text.headline(content)
    by_class = [ledger["bound"] for ledger in text.class_ledgers(content, first)]
    if content["per_class"]:
        by_class += [1.0] * (len(content["class_shares"]) - len(by_class))  # those with no bound
    worst = max([first["bound"], *by_class])
    top = first["inputs"].get("loss", {"range": [0, 1]})["range"][1]
    is_within = worst * top <= limit

    beats_guessing = not text.is_vacuous(first, content)
    if by_class and "loss" not in first["inputs"]:
        # A model that favours a rare class may err more often than a guess, and still be useful:
        # whatever ignores the input has class errors that add up to one less than their number.
        beats_guessing = beats_guessing or sum(by_class) < len(by_class) - 1

    # The prior's network is not what the user ships.
    is_met = is_within and beats_guessing and first["inputs"]["covers"] != "prior"
    shown = printed(first | {"bound": worst}, [limit])
    which = "the worst bound, overall or for a class," if content["per_class"] else "the bound"
    sentence = (
        f"The requirement of at most {shown.scale.text(shown.scale.amount(limit))} is "
        f"{'met' if is_met else 'NOT met'}: {which} on the {text.loss_in_words(first)} is "
        f"{shown.bound_text} for {text.predictor_in_words(content, first)}."
    )
    if is_within and not beats_guessing:
        chance = amount(content["chance"], first, is_bound=False)
        sentence += (
            " That is within the limit, but it does not prove the model better than a constant "
            f"guess, which gives {chance}."
        )
    elif is_within and not is_met:
        sentence += " That is within the limit, but only a bound on your model can meet it."
    today = datetime.datetime.now(datetime.timezone.utc).date().isoformat()
    return {"limit": limit, "met": is_met, "verdict": sentence, "date": today}
