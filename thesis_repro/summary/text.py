"""What a user's certificates say, in plain words."""

import decimal
from typing import Any

from thesis_repro.store.files import Document
from thesis_repro.summary.tables import Table, percent, percent_up

Ledger = dict[str, Any]

# In the order in which a reader cares about them.
_COVERS = {
    "model": "your model itself",
    "draw": "the drawn network, which is your model with fixed noise on its weights",
    "posterior": "the posterior, which is your model with fresh weight noise for each prediction",
    "prior": "the prior's network, which is not your model",
}
_TRAINED_COVERS = {
    "model": "the trained model itself",
    "draw": "the drawn network",
    "posterior": "the posterior, a classifier that draws fresh weights for each prediction",
}
_MOST_CLASSES = 30


def is_by_class(ledger: Ledger) -> bool:
    return "class" in ledger["inputs"]


def is_vacuous(ledger: Ledger, content: Document) -> bool:
    return bool(ledger["bound"] >= content["chance"])


def tightest(content: Document) -> list[Ledger]:
    """One for each predictor, on its whole risk."""
    whole = [ledger for ledger in content["certificates"] if not is_by_class(ledger)]
    groups = ([each for each in whole if each["inputs"]["covers"] == covers] for covers in _COVERS)
    return [min(group, key=lambda ledger: ledger["bound"]) for group in groups if group]


def headline(content: Document) -> Ledger:
    return tightest(content)[0]


def class_ledgers(content: Document, ledger: Ledger) -> list[Ledger]:
    """Those of the same predictor."""
    own = (
        e for e in content["certificates"] if e["inputs"]["covers"] == ledger["inputs"]["covers"]
    )
    return [*filter(is_by_class, own)]


def amount(value: float, ledger: Ledger, *, is_bound: bool = True) -> str:
    """A risk in the loss's own units. A bound is rounded up."""
    loss = ledger["inputs"].get("loss", {"unit": "%"})
    if loss["unit"] == "%":
        return f"{percent_up(value) if is_bound else percent(value)}%"
    rounding = decimal.ROUND_CEILING if is_bound else decimal.ROUND_HALF_EVEN
    size = decimal.Context(3, rounding).multiply(*map(decimal.Decimal, (value, loss["range"][1])))
    return f"{size.normalize():f} {loss['unit']}".rstrip()


def answer(content: Document) -> str:
    """Its first sentence says which predictor, what loss, what bound and what confidence."""
    first = headline(content)
    confidence = (100 * (1 - decimal.Decimal(repr(first["delta"])))).normalize()
    text = f"{_statement(content, first)}, with {confidence:f}% confidence."
    if is_vacuous(first, content):
        chance = amount(content["chance"], first, is_bound=False)
        text += f" That is no better than chance: ignoring the input gives {chance}."
    if first["inputs"]["covers"] != "model":
        text += f" No bound here covers {'the centre' if 'training' in content else 'your model'}"
        text += " without noise." if first["inputs"]["covers"] != "prior" else "."
    return text


def is_held_back_by_repeats(content: Document) -> bool:
    """Say whether the first bound would be much lower if equal rows were honest repeats."""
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
    """On the other predictors, unless their bounds are vacuous."""
    useful = [ledger for ledger in tightest(content)[1:] if not is_vacuous(ledger, content)]
    found = [f"{_statement(content, ledger)}." for ledger in useful]
    for ledger in tightest(content):
        is_plain = ledger["classifier"] == "gibbs" and "loss" not in ledger["inputs"]
        if is_plain and 2 * ledger["bound"] < content["chance"]:
            vote = percent_up(2 * ledger["bound"])
            found.append(f"The posterior's majority vote errs on at most {vote}%.")
    return found


def subjects(content: Document) -> str:
    names, first = content["names"], headline(content)
    data = f"{content['examples']:,} {'' if content['training_data'] else 'held-out '}examples"
    text = f"Model: {names['model']}. Data: {', '.join(filter(None, [names.get('data'), data]))}."
    if not (count := len(content["class_shares"])):
        return text
    shown = ", ".join(_class_name(content, label) for label in range(min(count, _MOST_CLASSES)))
    more = f" and {count - _MOST_CLASSES:,} more" * (count > _MOST_CLASSES)
    text += f" Classes: {shown}{more}."
    costs = first["inputs"].get("loss", {"name": ""})["name"].partition("costs:")[2]
    return text + f" Costs, with a row for each true class: {costs}." * (0 < len(costs) < 200)


def gap(content: Document) -> str:
    """Where the distance from the observed risk to the bound comes from."""
    first = headline(content)
    inputs, risk = first["inputs"], first["empirical_risk"]

    def size(value: float) -> str:
        return amount(max(0.0, value), first, is_bound=False)

    seen = f"{size(risk)} on {first['n']:,} {'groups' if inputs.get('groups') else 'examples'}"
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
    text = f"Measured: {seen}."
    if "observed" in content:
        text = (
            f"Measured: about {size(content['observed'])} on the training data without noise, and "
        )
        text += f"with noise {seen}."
    return f"{text} The other {rest} pays for what the weights may have learnt from those examples."


def class_table(content: Document, ledger: Ledger) -> Table | None:
    """For the predictor of this ledger. Of many classes it shows the worst."""
    if not (own := class_ledgers(content, ledger)):
        return None
    has_recall = "loss" not in ledger["inputs"]
    rows = {
        label: [_class_name(content, label), "0", "", "no bound", *[""] * has_recall]
        for label in range(len(content["class_shares"]))
    }
    bounds = {each["inputs"]["class"]: each["bound"] for each in own}
    for each in own:
        observed = amount(each["empirical_risk"], each, is_bound=False)
        recall = f"{100 - float(percent_up(each['bound'])):.1f}%"
        cells = [f"{each['n']:,}", observed, amount(each["bound"], each), *[recall] * has_recall]
        rows[each["inputs"]["class"]][1:] = cells
    worst = sorted(sorted(rows, key=lambda label: -bounds.get(label, 2))[:_MOST_CLASSES])
    header = ["Class", "Examples", "Observed", "At most", *["Recall at least"] * has_recall]
    note = f"The {loss_in_words(ledger)} by class, for {predictor_in_words(content, ledger)}"
    return Table(
        header,
        [rows[label] for label in worst],
        note + " (the worst)" * (len(rows) > len(worst)) + ":",
    )


def _statement(content: Document, ledger: Ledger) -> str:
    bound = amount(ledger["bound"], ledger)
    return (
        f"The {loss_in_words(ledger)} is at most {bound} for {predictor_in_words(content, ledger)}"
    )


def loss_in_words(ledger: Ledger) -> str:
    """Return what a ledger bounds, such as "error"."""
    words = str(ledger["inputs"].get("loss", {"words": "error"})["words"])
    return (
        f"{words.rstrip(',')}, averaged over a new group,"
        if "groups" in ledger["inputs"]
        else words
    )


def predictor_in_words(content: Document, ledger: Ledger) -> str:
    """Return which predictor a ledger covers, such as "your model itself"."""
    return (_TRAINED_COVERS if "training" in content else _COVERS)[ledger["inputs"]["covers"]]


def _class_name(content: Document, label: int) -> str:
    return str(content["classes"][label] if content["classes"] else label)
