"""This module turns the arguments of `evaluate` into its metrics.

It takes two steps. The names alone say what is needed from the model. Once the model has been read
its classes are known, and each metric can be given the class that it is about.
"""

import dataclasses
from collections.abc import Iterable, Sequence
from typing import Any

from thesis_repro.certification.evaluation.requirements import Requirement
from thesis_repro.data.cells import folded, name_of
from thesis_repro.data.columns import listed
from thesis_repro.data.label_names import place_of_class
from thesis_repro.data.labels import CLASSES
from thesis_repro.errors import UserError, quoted
from thesis_repro.metrics.loss import LOSSES, ZERO_ONE, Loss, loss_named
from thesis_repro.metrics.metric import Metric, metric_kind
from thesis_repro.metrics.over_classes import class_shares
from thesis_repro.wording import argument

# Where two classes have these names, the second is the positive one without saying.
_PLAIN_PAIRS = [
    ("0", "1"),
    ("-1", "1"),
    ("false", "true"),
    ("no", "yes"),
    ("n", "y"),
    ("neg", "pos"),
    ("negative", "positive"),
]


def named_metrics(
    names: str | Iterable[Any],
    requirements: Sequence[Requirement],
    loss: Any,
    *,
    has_other_model: bool,
    has_class_mix: bool,
) -> list[Metric]:
    """Return the metrics that a call lists, requires or implies. They know no classes yet."""
    given = [names] if isinstance(names, str) or not isinstance(names, Iterable) else list(names)
    wanted = [name.strip() if isinstance(name, str) else loss_named(name).name for name in given]
    wanted += [requirement.metric for requirement in requirements]
    if has_other_model:
        wanted.append("error_change")
    if has_class_mix:
        wanted.append("error_at_mix")
        if "precision" in wanted:
            wanted.append("precision_at_mix")
    if not wanted:
        raise UserError(f"{argument('metrics')} is empty. Name at least one, such as 'error'.")

    own_losses = {name: loss_named(name) for name in wanted if name.partition(":")[0] in LOSSES}
    main_loss = loss_named(loss)
    if loss is None and own_losses and "error" not in wanted:
        main_loss = next(iter(own_losses.values()))
    metrics = [
        metric_kind(name)(name=name, loss=own_losses.get(name, main_loss))
        for name in dict.fromkeys(wanted)
    ]
    for metric in metrics:
        stem = metric.name.partition(":")[0]
        if stem == "error_change" and not has_other_model:
            raise UserError(f"The metric {stem} needs another model as {argument('against')}.")
        if stem.endswith("_at_mix") and not has_class_mix:
            raise UserError(
                f"The metric {stem} needs {argument('class_mix')}, the share that you expect each "
                "class to have."
            )
    return metrics


def loss_of_task(metrics: Sequence[Metric]) -> Loss:
    """Return the loss by which the model's outputs are read, or refuse metrics of unlike tasks."""
    losses = {metric.name: metric.measured_loss or ZERO_ONE for metric in metrics}
    (first_name, first), *others = losses.items()
    for name, loss in others:
        if loss.task != first.task:
            raise UserError(
                f"The metric {first_name} is for a model that predicts {first.task}, and {name} "
                f"for one that predicts {loss.task}. List metrics of one kind as "
                f"{argument('metrics')}, or say what 'error' means with {argument('loss')}."
            )
    # Any other loss says more about the outputs than the 0-1 loss does.
    return next((loss for loss in losses.values() if loss != ZERO_ONE), first)


def with_classes(
    metrics: Sequence[Metric],
    classes: Sequence[str],
    positive: Any,
    class_mix: Any,
    *,
    per_class: bool,
) -> list[Metric]:
    """Return the metrics with their classes, and with `per_class` a recall for each class too."""
    metrics = list(metrics)
    if per_class:
        loss = loss_of_task(metrics)
        if loss.task != CLASSES:
            raise UserError(
                f"{argument('per_class')} needs one class for each example, and these labels are "
                "not such classes. Leave that option out."
            )
        named = {metric.name for metric in metrics}
        recalls = [name for name in (f"recall:{each}" for each in classes) if name not in named]
        metrics += [metric_kind(name)(name=name, loss=loss) for name in recalls]
    shares = [] if class_mix is None else class_shares(class_mix, classes)
    found = []
    for metric in metrics:
        label = 0
        if metric.is_about_one_class:
            _, colon, own_class = metric.name.partition(":")
            label = positive_class(own_class if colon else positive, classes, metric.name)
        found.append(dataclasses.replace(metric, classes=classes, label=label, class_mix=shares))
    return found


def positive_class(given: Any, classes: Sequence[str], needed_by: str) -> int:
    """Return the number of the class that the user named, or of the plainly positive one of two."""
    if given is None:
        names = [folded(name) for name in classes]
        for pair in _PLAIN_PAIRS:
            if sorted(names) == sorted(pair):
                return names.index(pair[1])
        raise UserError(
            f"Which class is {needed_by} about? Name one of {listed(classes)} as "
            f"{argument('positive')}."
        )
    if (place := place_of_class(given, classes)) is not None:
        return place
    raise UserError(
        f"{quoted(name_of(given))} is none of the classes. Use one of {listed(classes)}."
    )
