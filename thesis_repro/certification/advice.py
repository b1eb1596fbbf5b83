"""Name the one step that would most improve a result's first bound."""

from thesis_repro.store.files import Document
from thesis_repro.summary.text import headline, is_by_class, is_held_back_by_repeats, is_vacuous
from thesis_repro.wording import argument

# A class is rare if it has less than this fraction of an equal share of the examples.
_RARE = 0.25


def next_step(content: Document) -> str:
    """Return the advice for the bound that the summary of this result opens with."""
    first = headline(content)
    if is_held_back_by_repeats(content):
        word = argument("repeats", "independent")
        return f"If equal rows are honest repeats, as in a survey, say {word}."
    if _hides_a_rare_class(content):
        return (
            f"A class is rare, so the overall bound says little of it. {argument('per_class')} "
            f"bounds the error on each class, and `train` with "
            f"{argument('class_weight', 'balanced')} learns to find the rare ones."
        )
    if first["method"] == "disagreement":
        return _after_disagreement(first)
    if "training" in content:
        return _after_training(content, first)
    if first["inputs"]["covers"] == "model":
        return _about_sample_size(first, "held-out ")
    advice = (
        "Let `train` train this architecture, which usually proves a far lower bound. To cover "
        f"this very model, give fresh examples as {argument('holdout')}, or their inputs alone as "
        f"{argument('unlabelled')}."
    )
    if is_vacuous(first, content):
        advice += f" Failing those, {_better_prior(first['inputs'].get('prior', 'prior'))}."
    return advice


def _hides_a_rare_class(content: Document) -> bool:
    shares = content["class_shares"]
    if not shares or any(is_by_class(ledger) for ledger in content["certificates"]):
        return False
    return bool(min(shares) * len(shares) < _RARE)


def _after_disagreement(ledger: Document) -> str:
    if ledger["empirical_risk"] > ledger["inputs"]["disagreement"] / 2:
        return (
            f"Give a more accurate architecture as {argument('surrogate')}: its error is part of "
            "the bound."
        )
    return (
        f"Label the fresh inputs and give them as {argument('holdout')}, which needs no surrogate."
    )


def _after_training(content: Document, first: Document) -> str:
    prefix = argument("prior_kind", "prefix")
    if is_vacuous(first, content):
        return (
            f"Bring the inputs to about size 1 (with {argument('divide_by')}, or with {prefix} and "
            "a Normalization layer that is not adapted), use a smaller model, or add data."
        )
    if content["training"]["prior_kind"] != "prefix":
        return f"Use {prefix}, which usually proves the lowest bound."
    return _about_sample_size(first)


def _about_sample_size(ledger: Document, adjective: str = "") -> str:
    if ledger["bound"] <= 1.5 * ledger["empirical_risk"]:
        return "Improve the model itself, since the bound is already near what was measured."
    units = "groups" if "groups" in ledger["inputs"] else "examples"
    return f"Add {adjective}{units}: four times as many would about halve the gap, or better."


def _better_prior(kind: str) -> str:
    if kind == "zero":
        return f"give {argument('init')}, the weights from before training"
    if kind == "init":
        return f"train for fewer epochs, or start the model from a {argument('prior')}"
    return "start the model from the prior and move it less"
