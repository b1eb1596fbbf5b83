"""The claims of the talk. Its numbers are means over seeds from the code behind it.

A bound may be off by a fifth of its value: the initial weights and the preprocessing differ.
"""

import math
from collections.abc import Iterator
from operator import itemgetter

from thesis_repro.lab.results import Result, mean_by, talk_points
from thesis_repro.runner.claims.measures import Measure
from thesis_repro.runner.claims.model import Claim, Scope, Scoped, at_least, at_most, near

# For each task: its title, its stopping error, and in per cent the coupled and the direct bound
# with no prefix and with the best one.
_REPORTED = {
    ("mnist10", "mlp"): ("MNIST, MLP", 0.03, {"coupled": (42.0, 21.5), "direct": (30.3, 3.11)}),
    ("mnist10", "lenet"): ("MNIST, LeNet", 0.03, {"coupled": (44.0, 12.8), "direct": (28.1, 1.52)}),
    ("fashion10", "lenet"): (
        "Fashion-MNIST, LeNet",
        0.12,
        {"coupled": (60.7, 36.0), "direct": (42.9, 9.91)},
    ),
}


def _published(result: Result, task: tuple[str, str], method: str) -> dict[float, float]:
    """In per cent, by prefix fraction, at the reported stopping error."""
    stop = _REPORTED[task][1]
    points = [
        p for p in talk_points(result, *task, method) if p.get("stopping_error", stop) == stop
    ]
    means = mean_by(points, lambda point: 100 * point["published_bound"], "fraction")
    return {fraction: mean for (fraction,), mean in means.items()}


def _name(task: tuple[str, str], joint: str = "-") -> str:
    return task[0].removesuffix("10") + joint + task[1]


def _on_task(read: Measure, task: tuple[str, str], *fractions: float) -> Measure:
    return Scoped(read, Scope(task=_name(task, "_"), fractions=fractions))


def _without_prefix(task: tuple[str, str], method: str) -> Measure:
    return _on_task(lambda result: _published(result, task, method).get(0, math.nan), task, 0.0)


def _best(task: tuple[str, str], method: str) -> Measure:
    return _on_task(lambda r: min(_published(r, task, method).values(), default=math.nan), task)


def _gain(task: tuple[str, str], before: Measure, method: str) -> Measure:
    return _on_task(lambda result: before(result) - _best(task, method)(result), task)


def _bounds() -> Iterator[Claim]:
    for task, (title, _, reported) in _REPORTED.items():
        name = _name(task)
        for method, (first, best) in reported.items():
            start, entry = _without_prefix(task, method), f"talk.{method}/{name}"
            yield Claim(
                f"{entry}-start",
                f"{title}: the bound with no prefix (%).",
                near(first, first / 5),
                start,
            )
            yield Claim(
                f"{entry}-best",
                f"{title}: the best bound (%).",
                near(best, best / 5),
                _best(task, method),
            )
            text = f"{title}: a prefix improves on the prior at the initial weights (points)."
            yield Claim(
                f"{entry}-gain", text, at_least(5, "significantly"), _gain(task, start, method)
            )
        yield Claim(
            f"talk.covariance/{name}",
            f"{title}: an oracle covariance lowers the best bound (points).",
            at_least(1, "lower"),
            _gain(task, _best(task, "coupled"), "oracle_covariance"),
        )
    yield Claim(
        "talk.coupled/headline",
        "MNIST, LeNet: the best bound is about 11%.",
        near(11, 2.2),
        _best(("mnist10", "lenet"), "coupled"),
    )


def _distance_ratio(task: tuple[str, str]) -> Measure:
    def measure(result: Result) -> float:
        points = {(c["dataset"], c["architecture"]): c["points"] for c in result["curves"]}[task]
        prefix, ghost = (mean_by(points, itemgetter(k), "fraction") for k in ("prefix", "ghost"))
        return min(prefix.values()) / min(ghost.values())

    return _on_task(measure, task)


def _lever_once_fitted(result: Result) -> float:
    true, random = (curve["points"] for curve in result["curves"])
    pairs = zip(true, random, strict=True)
    return min((100 * t["lever"] for t, r in pairs if r["train_error"] < 0.5), default=math.nan)


def _others() -> Iterator[Claim]:
    for task in (*_REPORTED, ("cifar10", "convnet")):
        name = _name(task)
        yield Claim(
            f"talk.distance/{name}",
            f"{name}: a prefix is nearly as good as ghosts (least scaled distance, as a ratio).",
            at_most(1.5, "about 1", 0.125),
            _distance_ratio(task),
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


CLAIMS = (*_bounds(), *_others())
