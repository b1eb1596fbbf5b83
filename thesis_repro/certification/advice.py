"""Name the one step that would most improve a result's first bound.

The advice follows from what the result records. It never names what the user has already given,
nor an argument that would be refused beside those that they gave.
"""

from thesis_repro.data.duplicates import if_honest
from thesis_repro.errors import quoted
from thesis_repro.store.files import Document
from thesis_repro.summary import text
from thesis_repro.summary.sums import Ledger, largest_loss
from thesis_repro.wording import argument, either

# A class is rare if it has less than this fraction of an equal share of the examples.
_RARE = 0.25
# A model has learnt little if its observed loss is at least this fraction of a guess's.
_NEAR_CHANCE = 0.8
# More examples gain little once the bound is within this factor of the observed loss.
_NEAR_OBSERVED = 1.5


def next_step(content: Document) -> str:
    """Return the advice for the bound that the summary of this result opens with."""
    first = text.headline(content)
    is_met = content.get("requirement", {}).get("met")
    if text.is_held_back_by_repeats(content) and not is_met:
        return if_honest()
    if _has_a_rare_class(content) and not content["per_class"] and _can_bound_classes(content):
        return (
            "A class is rare, so the overall bound says little about it. Give "
            f"{argument('per_class')} to get a bound for each class."
        )
    if is_met:
        return (
            "Nothing more is needed to meet the requirement. Before you rely on the bound, check "
            "that the assumptions below are true of your data."
        )
    if first["method"] == "compression":
        return _after_picking()
    if "training" in content and content["training"]["prior_kind"] != "prefix":
        return (
            f"Use `train` with {argument('prior_kind', 'prefix')}, which usually proves the lowest "
            "bound. It learns from one part of the data, and computes the bound on the rest."
        )
    if "fitted" in content:
        return _after_fitting(content, first)
    if first["method"] == "disagreement":
        return _after_disagreement(content, first)
    if first["inputs"]["covers"] != "model":
        return _to_cover_the_model(content, first)
    return _about_the_worst_class(content, first) or _after_holdout(content, first)


def _after_picking() -> str:
    return (
        "A model that needs fewer picks gets a lower bound, so add data or use better features. "
        f"If the labels are noisy or many examples were picked, {argument('prior_kind', 'prefix')} "
        "usually proves a lower one."
    )


def _has_a_rare_class(content: Document) -> bool:
    shares = content["class_shares"]
    return bool(shares and min(shares) * len(shares) < _RARE)


def _can_bound_classes(content: Document) -> bool:
    """Tell whether `per_class` would bound each class for the predictor of the first bound."""
    first = text.headline(content)
    if "groups" in first["inputs"]:
        return False
    return first["method"] != "disagreement" or _has_test_set(content)


def _has_test_set(content: Document) -> bool:
    return any(
        ledger["method"] == "holdout" and ledger["inputs"]["covers"] == "model"
        for ledger in content["certificates"]
    )


def _about_the_worst_class(content: Document, first: Ledger) -> str:
    """Return the advice for a class that holds the bounds by class back, or else nothing."""
    if not content["per_class"]:
        return ""
    by_class = {each["inputs"]["class"]: each for each in text.class_ledgers(content, first)}
    for label in range(len(content["class_shares"])):
        if label not in by_class:
            name = quoted(text.class_name(content, label))
            return f"Add examples of the class {name}. It has none here, and so it has no bound."

    label, worst = max(by_class.items(), key=lambda item: item[1]["bound"])
    name = quoted(text.class_name(content, label))
    if _needs_more_examples(content, worst):
        return (
            f"Add {_examples_in_words(content, first)}. The class {name} has the worst bound, "
            f"which rests on only {worst['n']:,} of them."
        )
    advice = f"Improve the model on the class {name}, which has the worst bound."
    is_unweighted = "training" in content and "class_weight" not in content["training"]
    if is_unweighted and _has_a_rare_class(content):
        balanced = argument("class_weight", "balanced")
        advice += f" Training with {balanced} gives rare classes more weight."
    return advice


def _after_holdout(content: Document, first: Ledger) -> str:
    """Return the advice for a bound on the model from examples that it never saw."""
    examples = _examples_in_words(content, first)
    if first["empirical_risk"] >= _NEAR_CHANCE * content["chance"] > 0:
        return f"The model does little better than a guess. {_why_it_may_fail(content)}"
    if _needs_more_examples(content, first):
        return (
            f"Add {examples}. With four times as many, the proof would add about half as much, "
            "or less."
        )
    if "training" not in content:
        return (
            f"To lower the bound, improve the model. More {examples} would only reduce the part "
            "that the proof adds."
        )
    change = "more informative inputs" if _is_built(content) else "a better architecture"
    return (
        f"To lower the bound, train a more accurate model, with more data or {change}. The part "
        "that the proof adds is not what holds the bound back."
    )


def _needs_more_examples(content: Document, ledger: Ledger) -> bool:
    """Tell whether a bound suffers more from the size of its sample than from the model."""
    risk = ledger["empirical_risk"]
    if "requirement" in content:
        limit = content["requirement"]["limit"] / largest_loss(ledger)
        if ledger["bound"] > limit:
            return bool(risk < limit)
    if text.is_vacuous(ledger, content) and not text.is_by_class(ledger):
        return True  # the model beats a guess, and only the sample's size hides that
    return bool(ledger["bound"] > _NEAR_OBSERVED * risk)


def _why_it_may_fail(content: Document) -> str:
    if "training" not in content:
        return (
            "Check that the inputs are prepared as they were in training, and that the labels "
            "mean what the model's outputs mean. If they do, the model itself must improve."
        )
    if _is_built(content):
        return "Check that the inputs can predict the labels at all, or add data."
    return (
        "Check that the inputs can predict the labels at all, and that they reach the first "
        "trainable layer at a size of about 1. A Normalization layer that you have not adapted "
        "sees to that."
    )


def _is_built(content: Document) -> bool:
    return bool(content["training"].get("built"))


def _examples_in_words(content: Document, ledger: Ledger) -> str:
    units = "groups" if "groups" in ledger["inputs"] else "examples"
    return units if "training" in content else f"held-out {units}"


def _after_disagreement(content: Document, ledger: Ledger) -> str:
    if ledger["empirical_risk"] > ledger["inputs"]["disagreement"] / 2:
        return (
            f"Try a more accurate architecture as {argument('surrogate')}, because the "
            "surrogate's own mistakes are a large part of the bound."
        )
    action = "add them to" if _has_test_set(content) else "give them as"
    return (
        f"Label the unlabelled inputs, and {action} {argument('holdout')}. A bound from labelled "
        "examples needs no surrogate, and is usually far lower."
    )


def _after_fitting(content: Document, first: Ledger) -> str:
    """Return the advice for the result of a `PacBayesModel`."""
    if text.is_vacuous(first, content):
        return (
            "Bring the inputs to about size 1, and fit until `estimated_bound` stops falling, with "
            "a learning rate that decays to zero."
        )
    if first["inputs"].get("prior") == "init":
        return (
            "For a lower bound, train the model on a random half of the rows before you wrap it, "
            f"and name those rows as {argument('prior_rows')}."
        )
    if first["inputs"]["covers"] == "posterior":
        return "For an ordinary Keras model with about the bound above, give `draws=16`."
    return "To lower the bound, wrap a more accurate model, or add examples."


def _to_cover_the_model(content: Document, first: Ledger) -> str:
    """Return the advice for a result of `certify` that has no bound on the model itself."""
    inputs = first["inputs"]
    sentences = [
        "To get a bound on your model itself, give examples that it never saw as "
        f"{argument('holdout')}."
    ]
    loss = inputs.get("loss", {"name": ""})["name"]
    if "groups" not in inputs and not loss.startswith("tolerance:"):
        sentences.append(f"If they have no labels, give them as {argument('unlabelled')}.")
    sentences.append(
        "If you have no such data, let `train` train this architecture again, which usually "
        "proves a far lower bound."
    )
    if inputs.get("prior") == "zero":
        sentences.append(
            f"To lower the bound above, give the model from before training as {argument('init')}."
        )
    elif text.is_vacuous(first, content) and inputs["covers"] != "prior":
        start = "its initial weights" if inputs["prior"] == "init" else "the prior"
        sentences.append(
            "To lower the bound above, train for fewer epochs, so that the model stays near "
            f"{start}."
        )
    elif inputs["covers"] == "posterior":
        draws = either("--draws=16", "`draws=16`")
        sentences.append(f"For an ordinary Keras model with about the bound above, give {draws}.")
    return " ".join(sentences)
