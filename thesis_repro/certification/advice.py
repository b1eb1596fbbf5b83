"""The one step that would help most."""

from typing import Any

from thesis_repro.summary.text import headline, is_by_class, is_held_back_by_repeats, is_vacuous

_RARE = 0.25  # of an equal share


def next_step(content: dict[str, Any]) -> str:
    """For the bound that the summary opens with."""
    first, shares = headline(content), content["class_shares"]
    if is_held_back_by_repeats(content):
        return "If equal rows are honest repeats, as in a survey, say --repeats=independent."
    if (
        shares
        and min(shares) * len(shares) < _RARE
        and not any(map(is_by_class, content["certificates"]))
    ):
        return (
            "A class is rare, so the overall bound says little of it. --per_class bounds the error "
            "on each class, and `train` with --class_weight=balanced learns to find the rare ones."
        )
    if first["method"] == "disagreement":
        if first["empirical_risk"] > first["inputs"]["disagreement"] / 2:
            return (
                "Give a more accurate architecture as --surrogate: its error is part of the bound."
            )
        return "Label the fresh inputs and give them as --holdout, which needs no surrogate."
    if "training" in content:
        return _after_training(content, first)
    if first["inputs"]["covers"] == "model":
        return _about_sample_size(first, "held-out examples")
    remedy = _REMEDIES[first["inputs"].get("prior", "prior")] * is_vacuous(first, content)
    return (
        "Let `train` train this architecture, which usually proves a far lower bound. To cover "
        "this very model, give fresh examples as --holdout, or their inputs alone as --unlabelled."
        + remedy
    )


def _after_training(content: dict[str, Any], first: dict[str, Any]) -> str:
    if is_vacuous(first, content):
        return (
            "Bring the inputs to about size 1 (with --divide_by, or with --prior_kind=prefix and a "
            "Normalization layer that is not adapted), use a smaller model, or add data."
        )
    if content["training"]["prior_kind"] != "prefix":
        return "Use --prior_kind=prefix, which usually proves the lowest bound."
    return _about_sample_size(first, "examples")


def _about_sample_size(ledger: dict[str, Any], examples: str) -> str:
    if ledger["bound"] > 1.5 * ledger["empirical_risk"]:
        examples = (
            examples.replace("examples", "groups") if "groups" in ledger["inputs"] else examples
        )
        return f"Add {examples}: four times as many would about halve the gap, or better."
    return "Improve the model itself, since the bound is already near what was measured."


_REMEDIES = {
    "zero": " Failing those, give --init, the weights from before training.",
    "init": " Failing those, train for fewer epochs, or start the model from a --prior.",
    "prior": " Failing those, start the model from the prior and move it less.",
}
