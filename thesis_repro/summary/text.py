"""Say in plain words what a user's certificates prove.

Each function takes the `content` of a result's certificate.json, or one ledger from it.
"""

from typing import NamedTuple

from thesis_repro.errors import counted
from thesis_repro.store.files import Document
from thesis_repro.summary.release.amounts import confidence_text
from thesis_repro.summary.sums import Ledger, amount, printed
from thesis_repro.summary.tables import Table


class _Predictor(NamedTuple):
    """A bound covers a predictor. In its name, {model} stands for the model behind it."""

    name: str
    definition: str = ""


# These are in the order in which a reader cares about them.
_PREDICTORS = {
    "model": _Predictor("{model} itself"),
    "draw": _Predictor(
        "one noisy copy of {model}",
        "That copy is an ordinary Keras model, with random noise added once to its weights. It is "
        "called the drawn network.",
    ),
    "posterior": _Predictor(
        "a noisy version of {model}",
        "That version adds fresh random noise to the weights for each prediction. It is called "
        "the posterior.",
    ),
    "prior": _Predictor("the network that you gave as the prior"),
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


def first_sentence(content: Document) -> str:
    """Return the sentence that states the first bound, with its predictor and its confidence."""
    first = headline(content)
    return f"{_statement(content, first)}, with {confidence_text(first['delta'])} confidence."


def answer(content: Document) -> str:
    """Return the opening lines: the predictor, its loss, the bound and the confidence."""
    first = headline(content)
    covers = first["inputs"]["covers"]
    sentences = [first_sentence(content)]
    if definition := _PREDICTORS[covers].definition:
        sentences.append(definition)
    if covers == "prior":
        sentences.append(f"No bound here covers {_model_in_words(content)}.")
    elif covers != "model":
        sentences.append(f"No bound here covers {_model_in_words(content)} without noise.")
    if is_vacuous(first, content):
        chance = amount(content["chance"], first, is_bound=False)
        sentences.append(
            f"The bound is no better than chance: a guess that ignores the input gets {chance}."
        )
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
        "Many rows are equal, and each set of equal rows counts as one example. If they are "
        "separate cases that happen to be equal, and not copies, the option `repeats=independent` "
        f"would prove {bound}. That number is no bound until you give the option."
    ]


def other_answers(content: Document) -> list[str]:
    """Return a paragraph on each predictor after the first, unless its bound is vacuous."""
    first, *others = tightest(content)
    paragraphs = [_about_vote(content, first)]
    for ledger in others:
        if not is_vacuous(ledger, content):
            opening = (
                f"For {predictor_in_words(content, ledger)}, the {loss_in_words(ledger)} is at "
                f"most {printed(ledger).bound_text}."
            )
            definition = _PREDICTORS[ledger["inputs"]["covers"]].definition
            paragraphs.append(f"{opening} {definition} {_about_vote(content, ledger)}".rstrip())
    return [paragraph for paragraph in paragraphs if paragraph]


def _about_vote(content: Document, ledger: Ledger) -> str:
    """Return the sentence on a posterior's majority vote, or nothing if its bound is useless."""
    is_gibbs_error = ledger["classifier"] == "gibbs" and "loss" not in ledger["inputs"]
    # Where the majority vote errs, at least half of the draws do.
    if not is_gibbs_error or 2 * ledger["bound"] >= content["chance"]:
        return ""
    shown = printed(ledger)
    return (
        "A majority vote over all of the posterior's noisy networks errs at most twice as often, "
        f"which is {shown.scale.text(2 * shown.bound)}."
    )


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

    classes = ", ".join(class_name(content, label) for label in range(min(count, _MOST_CLASSES)))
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
    shown = printed(first)
    loss = _plain_loss_in_words(first)
    sample = counted(first["n"], "group" if first["inputs"].get("groups") else "example")
    added = shown.scale.distance_text(shown.added)
    if first["method"] == "disagreement":
        return (
            "The bound comes from a surrogate, which is a second network that was trained for "
            f"this proof. Its observed {loss} is {shown.observed_text}, on {sample} that it never "
            f"saw. Its disagreement with your model on {first['inputs']['unlabelled']:,} "
            f"unlabelled inputs adds {shown.scale.distance_text(shown.disagreement)}. The proof "
            f"adds {added} to allow for luck in the two samples."
        )
    if first["method"] == "compression":
        picks, errors = first["inputs"]["picks"], first["inputs"]["errors"]
        beside = ", and from the prefix" if content["training"]["prefix"] else ""
        head = ""
        if content["training"].get("student") == "kernel":
            head = " A kernel on the picks, which gives logits, replaced the model's last layer."
        return (
            f"The model learnt from {picks:,} picked out of {sample}{beside}. It gets "
            f"{errors:,} of the others wrong, which is {shown.observed_text} of them all. The "
            f"proof adds {added} to count each pick as a mistake, and to allow for luck.{head}"
        )

    if first["method"] == "holdout":
        network = "that network" if first["inputs"]["covers"] == "prior" else "the model"
        measured = (
            f"The observed {loss} is {shown.observed_text}, on {sample} that {network} never saw."
        )
        reason = "to allow for luck in that sample"
    else:
        measured = (
            f"The observed {loss} is {shown.observed_text}, on {sample} of the training data."
        )
        if "observed" in content and first["inputs"]["covers"] != "model":
            without_noise = amount(content["observed"], first, is_bound=False)
            measured += f" Without the noise it is about {without_noise}."
        reason = "to allow for luck, and for what the model may have memorised of that data"
    if shown.added <= 0:
        return measured
    return f"{measured} The proof adds {added} {reason}."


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
        [class_name(content, label), *_class_cells(by_class.get(label), has_recall)]
        for label in sorted(worst)
    ]
    note = (
        f"This is the {loss_in_words(ledger)} in each class, for "
        f"{predictor_in_words(content, ledger)}."
    )
    if len(worst) < len(labels):
        note += f" Only the {len(worst)} worst classes are shown."
    if has_recall:
        note += " A class's recall is the share of its examples that are predicted correctly."
    return Table(header, rows, note)


def _class_cells(ledger: Ledger | None, has_recall: bool) -> list[str]:
    """Return the cells after a class's name. A class without examples has no ledger."""
    if ledger is None:
        cells = ["0", "", "no bound"]
        recall = ""
    else:
        shown = printed(ledger)
        cells = [f"{ledger['n']:,}", shown.observed_text, shown.bound_text]
        recall = f"{100 - shown.bound:f}%"
    if has_recall:
        cells.append(recall)
    return cells


def _statement(content: Document, ledger: Ledger) -> str:
    """Return what a ledger proves, as a sentence without its full stop."""
    bound = printed(ledger).bound_text
    return (
        f"The {loss_in_words(ledger)} is at most {bound} for {predictor_in_words(content, ledger)}"
    )


def loss_in_words(ledger: Ledger) -> str:
    """Return what a ledger bounds, such as "error"."""
    words = _plain_loss_in_words(ledger)
    if "groups" in ledger["inputs"]:
        return f"{words.rstrip(',')}, averaged over a new group,"
    return words


def _plain_loss_in_words(ledger: Ledger) -> str:
    return str(ledger["inputs"].get("loss", {"words": "error"})["words"])


def predictor_in_words(content: Document, ledger: Ledger) -> str:
    """Return which predictor a ledger covers, such as "your model itself"."""
    return _PREDICTORS[ledger["inputs"]["covers"]].name.format(model=_model_in_words(content))


def _model_in_words(content: Document) -> str:
    return "the trained model" if "training" in content else "your model"


def class_name(content: Document, label: int) -> str:
    """Return the name of the class with this number."""
    if content["classes"]:
        return str(content["classes"][label])
    return str(label)
