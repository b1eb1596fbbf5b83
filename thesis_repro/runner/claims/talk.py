"""This module has the claims of the talk, on priors that are trained on a prefix of the data."""

import math
from collections.abc import Iterator
from operator import itemgetter

from thesis_repro.lab.results import Result, best_published, mean_by, talk_points
from thesis_repro.reporting import talk_values
from thesis_repro.reporting.labels import task_title
from thesis_repro.reporting.talk_values import TalkTask
from thesis_repro.runner.claims.criteria import (
    NEGLIGIBLE,
    SIGNIFICANT,
    TIGHTER,
    at_least,
    at_most,
    stated,
)
from thesis_repro.runner.claims.model import Claim, Measure, Scope, Scoped, revised

_MNIST_LENET = ("mnist10", "lenet")


def _name(task: TalkTask, joint: str = "-") -> str:
    """Return a task's name as it is in claims' ids, or with the joint "_" as it is in flags."""
    dataset, architecture = task
    return dataset.removesuffix("10") + joint + architecture


def _split_repeats(result: Result, task: TalkTask) -> list[Result]:
    """Return a result for each seed on which the entry has run this task."""
    field = "series" if "series" in result else "curves"
    own = [each for each in result[field] if (each["dataset"], each["architecture"]) == task]
    repeats = sorted({point["repeat"] for each in own for point in each["points"]})

    def one_repeat(each: Result, repeat: int) -> Result:
        return each | {"points": [p for p in each["points"] if p["repeat"] == repeat]}

    return [{field: [one_repeat(each, repeat) for each in own]} for repeat in repeats]


def _on_task(read: Measure, task: TalkTask, *fractions: float) -> Measure:
    """Return `read`, marked as reading one task at these prefix fractions, or at all."""
    scope = Scope(task=_name(task, "_"), fractions=fractions)
    return Scoped(read, scope, lambda result: _split_repeats(result, task))


def _bounds_by_fraction(result: Result, task: TalkTask, method: str) -> dict[float, float]:
    """Return the mean unproved bound in per cent, at the stopping error that the talk used."""
    stop = talk_values.STOPPING_ERRORS[task]
    points = [
        p for p in talk_points(result, *task, method) if p.get("stopping_error", stop) == stop
    ]
    means = mean_by(points, lambda point: 100 * point["published_bound"], "fraction")
    return {fraction: mean for (fraction,), mean in means.items()}


def _without_prefix(task: TalkTask, method: str) -> Measure:
    """Return a measure of the bound whose prior is at the initial weights."""
    return _on_task(
        lambda result: _bounds_by_fraction(result, task, method).get(0, math.nan), task, 0.0
    )


def _best(task: TalkTask, method: str) -> Measure:
    """Return a measure of the least bound over the prefix fractions."""

    def measure(result: Result) -> float:
        return min(_bounds_by_fraction(result, task, method).values(), default=math.nan)

    return _on_task(measure, task)


def _gain(task: TalkTask, before: Measure, method: str) -> Measure:
    """Return a measure of how many points the method's least bound is below `before`."""
    return _on_task(lambda result: before(result) - _best(task, method)(result), task)


def _bounds(task: TalkTask, method: str) -> Iterator[Claim]:
    title, prefix = task_title(*task), f"talk.{method}/{_name(task)}"
    start, reported = _without_prefix(task, method), talk_values.BOUNDS[method][task]
    yield Claim(
        f"{prefix}-gain",
        f"{title}: a prefix improves on the prior at the initial weights (points).",
        SIGNIFICANT,
        _gain(task, start, method),
    )
    yield Claim(
        f"{prefix}-start",
        f"{title}: the bound with no prefix (%).",
        stated(reported[0], 0.05),
        start,
    )
    if (task, method) == (_MNIST_LENET, "coupled"):
        # The slides state this one themselves, so we take their number and not their code's.
        id, criterion = "talk.coupled/headline", stated(talk_values.HEADLINE, 0.5)
    else:
        least = min(reported.values())
        id, criterion = f"{prefix}-best", stated(least, 0.05 if least >= 10 else 0.005)
    yield Claim(id, f"{title}: the least bound (%).", criterion, _best(task, method))


def _all_bounds() -> Iterator[Claim]:
    for task in talk_values.STOPPING_ERRORS:
        yield from _bounds(task, "coupled")
        yield from _bounds(task, "direct")
        yield Claim(
            f"talk.covariance/{_name(task)}",
            f"{task_title(*task)}: an oracle covariance lowers the least bound (points).",
            TIGHTER,
            _gain(task, _best(task, "coupled"), "oracle_covariance"),
        )
    yield revised(
        "talk.coupled/beats-zhou",
        f"MNIST, LeNet: the least bound is far below Zhou et al.'s {talk_values.ZHOU}% (points).",
        SIGNIFICANT,
        _gain(_MNIST_LENET, lambda _: talk_values.ZHOU, "coupled"),
    )


def _distance_ratio(task: TalkTask) -> Measure:
    """Return a measure of the prefix's least scaled distance over that with ghost samples."""

    def measure(result: Result) -> float:
        points = {(c["dataset"], c["architecture"]): c["points"] for c in result["curves"]}[task]
        prefix = mean_by(points, itemgetter("prefix"), "fraction")
        ghost = mean_by(points, itemgetter("ghost"), "fraction")
        return min(prefix.values()) / min(ghost.values())

    return _on_task(measure, task)


def _lever_once_fitted(result: Result) -> float:
    """Return Lever's least bound on true labels, at temperatures that fit most random ones."""
    true, random = (curve["points"] for curve in result["curves"])
    bounds = [
        100 * on_true["lever"]
        for on_true, on_random in zip(true, random, strict=True)
        if on_random["train_error"] < 0.5
    ]
    return min(bounds, default=math.nan)


def _distance_left(result: Result) -> float:
    """Return the most of the squared distance to SGD's weights that a coupled run leaves, in %."""
    coupled = [path["points"] for path in result["paths"] if path["kind"] == "coupled"]
    return 100 * max(min(point["distance"] for point in points) for points in coupled) ** 2


def _ghosts_gain(result: Result) -> float:
    """Return how many points ghost samples take off the least bound."""
    plain, with_ghosts = (
        best_published(talk_points(result, *_MNIST_LENET, method))["published_bound"]
        for method in ("coupled", "coupled_ghost")
    )
    return 100 * (plain - with_ghosts)


def _arguments() -> Iterator[Claim]:
    """Yield the claims that lead up to the talk's bounds."""
    for task in (*talk_values.STOPPING_ERRORS, ("cifar10", "convnet")):
        yield Claim(
            f"talk.distance/{_name(task)}",
            f"{task_title(*task)}: a prefix is nearly as good as ghosts (ratio of the least "
            "scaled distances).",
            at_most(1.5, "about as good"),
            _distance_ratio(task),
        )
    yield revised(
        "talk.half/ghosts-add-little",
        "LeNet on 30,000 examples: ghost samples hardly lower the least bound (gain, points).",
        NEGLIGIBLE,
        _ghosts_gain,
    )
    yield revised(
        "talk.predict/nearer",
        "SGD on a prefix comes much nearer to SGD's weights than the initial weights are (squared "
        "distance left by the worst prefix, %).",
        at_most(50, "predicts"),
        _distance_left,
    )
    yield Claim(
        "talk.gibbs/lever-vacuous",
        "Lever's bound on true labels is vacuous once most random labels are fitted (least, %).",
        at_least(90, "vacuous"),
        _lever_once_fitted,
    )
    yield Claim(
        "talk.oracle/oracle-vacuous",
        "The oracle prior's bound is vacuous (%; chance is 50).",
        at_least(50, "vacuous"),
        lambda result: 100 * result["points"][0]["bound"],
    )
    yield Claim(
        "talk.oracle/data-dependent",
        "The data-dependent oracle prior's bound is not (least, %).",
        at_most(50, "non-vacuous"),
        lambda result: 100 * min(point["bound"] for point in result["points"]),
    )


CLAIMS = (*_all_bounds(), *_arguments())
