"""Say in plain words what a user's certificates prove.

Each function takes the `content` of a result's certificate.json, or one ledger from it.
"""

import decimal
from typing import Any

from thesis_repro.store.files import Document
from thesis_repro.summary.tables import Table, percent, percent_up

Ledger = dict[str, Any]  # one certificate, as the result's file has it

# The predictors that a bound can cover, in the order in which a reader cares about them.
_PREDICTORS = {
    "model": "your model itself",
    "draw": "the drawn network, which is your model with fixed noise on its weights",
    "posterior": "the posterior, which is your model with fresh weight noise for each prediction",
    "prior": "the prior's network, which is not your model",
}
_TRAINED_PREDICTORS = {
    "model": "the trained model itself",
    "draw": "the drawn network",
    "posterior": "the posterior, a classifier that draws fresh weights for each prediction",
}
_MOST_CLASSES = 30
_LONGEST_COSTS = 200  # characters


def is_by_class(ledger: Ledger) -> bool:
    """Tell whether a bound covers only the examples of one class."""
    return "class" in ledger["inputs"]


def is_vacuous(ledger: Ledger, content: Document) -> bool:
    """Tell whether a bound is no better than the loss of a guess that ignores the input."""
    return bool(ledger["bound"] >= content["chance"])


def overall_ledgers(content: Document) -> list[Ledger]:
    """Return the ledgers that bound a predictor's whole risk, and not that on one class."""
    return [ledger for ledger in content["certificates"] if not is_by_class(ledger)]


def tightest(content: Document) -> list[Ledger]:
    """Return the tightest bound on each predictor's whole risk, the most wanted one first."""
    overall = overall_ledgers(content)
    best = []
    for predictor in _PREDICTORS:
        ledgers = [ledger for ledger in overall if ledger["inputs"]["covers"] == predictor]
        if ledgers:
            best.append(min(ledgers, key=lambda ledger: ledger["bound"]))
    return best


def headline(content: Document) -> Ledger:
    """Return the ledger of the bound that the summary opens with."""
    return tightest(content)[0]


def class_ledgers(content: Document, ledger: Ledger) -> list[Ledger]:
    """Return the bounds by class on the predictor that this ledger covers."""
    covers = ledger["inputs"]["covers"]
    return [
        each
        for each in content["certificates"]
        if each["inputs"]["covers"] == covers and is_by_class(each)
    ]


def amount(value: float, ledger: Ledger, *, is_bound: bool = True) -> str:
    """Return a risk from 0 to 1 as text, in the units of the ledger's loss. A bound rounds up."""
    loss = ledger["inputs"].get("loss", {"unit": "%"})
    if loss["unit"] == "%":
        return f"{percent_up(value)}%" if is_bound else f"{percent(value)}%"
    rounding = decimal.ROUND_CEILING if is_bound else decimal.ROUND_HALF_EVEN
    three_digits = decimal.Context(prec=3, rounding=rounding)
    largest_loss = loss["range"][1]
    size = three_digits.multiply(decimal.Decimal(value), decimal.Decimal(largest_loss))
    return f"{size.normalize():f} {loss['unit']}".rstrip()


def answer(content: Document) -> str:
    """Return the opening lines: the predictor, its loss, the bound and the confidence."""
    first = headline(content)
    confidence = (100 * (1 - decimal.Decimal(repr(first["delta"])))).normalize()
    sentences = [f"{_statement(content, first)}, with {confidence:f}% confidence."]
    if is_vacuous(first, content):
        chance = amount(content["chance"], first, is_bound=False)
        sentences.append(f"That is no better than chance: ignoring the input gives {chance}.")
    covers = first["inputs"]["covers"]
    uncovered = "the centre" if "training" in content else "your model"
    if covers == "prior":
        sentences.append(f"No bound here covers {uncovered}.")
    elif covers != "model":
        sentences.append(f"No bound here covers {uncovered} without noise.")
    return " ".join(sentences)


def is_held_back_by_repeats(content: Document) -> bool:
    """Tell whether the first bound would be much lower if equal rows were honest repeats."""
    return bool(content.get("bound_if_independent", 1) < 0.8 * headline(content)["bound"])


def if_honest(content: Document) -> list[str]:
    """Return a sentence on the bound that the user's word would prove, if that is much lower."""
    if not is_held_back_by_repeats(content):
        return []
    bound = amount(content["bound_if_independent"], headline(content))
    return [
        "Many rows are equal, and count only once. If they are honest repeats and no copies, the "
        f"option repeats=independent would prove {bound}. Without your word, that is no bound."
    ]


def other_answers(content: Document) -> list[str]:
    """Return a sentence on each predictor after the first, unless its bound is vacuous."""
    ledgers = tightest(content)
    sentences = [
        f"{_statement(content, ledger)}."
        for ledger in ledgers[1:]
        if not is_vacuous(ledger, content)
    ]
    for ledger in ledgers:
        # Where the majority vote errs, at least half of the draws do.
        vote_bound = 2 * ledger["bound"]
        is_gibbs_error = ledger["classifier"] == "gibbs" and "loss" not in ledger["inputs"]
        if is_gibbs_error and vote_bound < content["chance"]:
            vote = percent_up(vote_bound)
            sentences.append(f"The posterior's majority vote errs on at most {vote}%.")
    return sentences


def subjects(content: Document) -> str:
    """Return the sentences that name the model, the data, the classes and any costs."""
    names = content["names"]
    kind = "examples" if content["training_data"] else "held-out examples"
    data = f"{content['examples']:,} {kind}"
    if names.get("data"):
        data = f"{names['data']}, {data}"
    text = f"Model: {names['model']}. Data: {data}."
    count = len(content["class_shares"])
    if not count:
        return text

    classes = ", ".join(_class_name(content, label) for label in range(min(count, _MOST_CLASSES)))
    if count > _MOST_CLASSES:
        classes += f" and {count - _MOST_CLASSES:,} more"
    text += f" Classes: {classes}."
    loss_name = headline(content)["inputs"].get("loss", {"name": ""})["name"]
    _, _, costs = loss_name.partition("costs:")
    if costs and len(costs) < _LONGEST_COSTS:
        text += f" Costs, with a row for each true class: {costs}."
    return text


def gap(content: Document) -> str:
    """Return the sentences that explain the distance from the observed risk to the first bound."""
    first = headline(content)
    inputs = first["inputs"]
    risk = first["empirical_risk"]

    def size(value: float) -> str:
        return amount(max(0.0, value), first, is_bound=False)

    units = "groups" if inputs.get("groups") else "examples"
    seen = f"{size(risk)} on {first['n']:,} {units}"
    if first["method"] == "disagreement":
        luck = size(first["bound"] - risk - inputs["disagreement"])
        return (
            f"A surrogate network has {seen} that it never saw. Its disagreement with your model "
            f"on {inputs['unlabelled']:,} unlabelled inputs adds {size(inputs['disagreement'])}, "
            f"and {luck} allows for luck in the two samples."
        )
    rest = size(first["bound"] - risk)
    if first["method"] == "holdout":
        return (
            f"Measured: {seen} that it never saw. The other {rest} allows for luck in that sample."
        )
    if "observed" in content:
        without_noise = size(content["observed"])
        seen = f"about {without_noise} on the training data without noise, and with noise {seen}"
    return (
        f"Measured: {seen}. The other {rest} pays for what the weights may have learnt from those "
        "examples."
    )


def class_table(content: Document, ledger: Ledger) -> Table | None:
    """Return the bounds by class on this ledger's predictor, or None if it has none.

    Of many classes, the table shows those with the worst bounds.
    """
    by_class = {each["inputs"]["class"]: each for each in class_ledgers(content, ledger)}
    if not by_class:
        return None
    header = ["Class", "Examples", "Observed", "At most"]
    has_recall = "loss" not in ledger["inputs"]  # the recall is 1 minus the plain error
    if has_recall:
        header.append("Recall at least")

    labels = range(len(content["class_shares"]))
    # A class without a bound counts as worse than any bound.
    bounds = [by_class[label]["bound"] if label in by_class else 2 for label in labels]
    worst = sorted(labels, key=lambda label: -bounds[label])[:_MOST_CLASSES]
    rows = [
        [_class_name(content, label), *_class_cells(by_class.get(label), has_recall)]
        for label in sorted(worst)
    ]
    note = f"The {loss_in_words(ledger)} by class, for {predictor_in_words(content, ledger)}"
    if len(worst) < len(labels):
        note += " (the worst)"
    return Table(header, rows, f"{note}:")


def _class_cells(ledger: Ledger | None, has_recall: bool) -> list[str]:
    """Return the cells after a class's name. A class without examples has no ledger."""
    if ledger is None:
        cells = ["0", "", "no bound"]
        recall = ""
    else:
        observed = amount(ledger["empirical_risk"], ledger, is_bound=False)
        cells = [f"{ledger['n']:,}", observed, amount(ledger["bound"], ledger)]
        recall = f"{100 - float(percent_up(ledger['bound'])):.1f}%"
    if has_recall:
        cells.append(recall)
    return cells


def _statement(content: Document, ledger: Ledger) -> str:
    """Return what a ledger proves, as a sentence without its full stop."""
    bound = amount(ledger["bound"], ledger)
    return (
        f"The {loss_in_words(ledger)} is at most {bound} for {predictor_in_words(content, ledger)}"
    )


def loss_in_words(ledger: Ledger) -> str:
    """Return what a ledger bounds, such as "error"."""
    words = str(ledger["inputs"].get("loss", {"words": "error"})["words"])
    if "groups" in ledger["inputs"]:
        return f"{words.rstrip(',')}, averaged over a new group,"
    return words


def predictor_in_words(content: Document, ledger: Ledger) -> str:
    """Return which predictor a ledger covers, such as "your model itself"."""
    predictors = _TRAINED_PREDICTORS if "training" in content else _PREDICTORS
    return predictors[ledger["inputs"]["covers"]]


def _class_name(content: Document, label: int) -> str:
    if content["classes"]:
        return str(content["classes"][label])
    return str(label)
