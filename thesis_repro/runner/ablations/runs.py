"""This module measures an ablation's claims under each variant, and runs only what they read."""

import dataclasses
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from thesis_repro.data_priors.settings import Talk
from thesis_repro.lab.problems import Selection
from thesis_repro.lab.results import Result, best_published
from thesis_repro.lab.workspace import Workspace
from thesis_repro.reporting.curves import generalisation_error
from thesis_repro.runner.ablations.model import Ablations, Variant
from thesis_repro.runner.ablations.plans import plan_of
from thesis_repro.runner.catalogue import resolve, select
from thesis_repro.runner.claims.model import Claim, Scope
from thesis_repro.runner.claims.register import readings_matching

Run = dict[str, Any]


def run(space: Workspace, id: str, figures: Mapping[str, Result] | None = None) -> Result:
    """Return the claims' values under the defaults and under each variant of this ablation.

    `figures` are stored results by their ids, which stand in for the default run.
    """
    plan, settings, figures = plan_of(id), space.settings(Ablations), figures or {}
    claims = [claim for claim in readings_matching(plan.claims) if _is_chosen(space, claim.scope)]
    default = Variant({}, "default")
    seeds = [Variant({}, "seed", step) for step in range(1, settings.seeds)]
    variants = list(plan.variants) or seeds

    def measure(variant: Variant) -> Run:
        with space.varied({**plan.flags, **variant.flags}, variant.seed_step):
            if plan.reading:
                known = {name: resolve(plan.reading)(space, one) for name, one in figures.items()}
                return _measure(space, claims, variant, known)
            return _measure(space, claims, variant, figures if variant is default else {})

    runs = space.map(measure, [default, *variants[: settings.variants or None]])
    # Last, since a worker is sent every data set that has been noted.
    read = sorted({claim.entry for claim in claims} & set(figures))
    for name in read:
        space.adopt(figures[name])
    return {"flags": dict(plan.flags), "stored_figures": read, "runs": runs}


def _is_chosen(space: Workspace, scope: Scope) -> bool:
    """Return whether the chosen data sets and tasks include the one that a claim reads."""
    if scope.dataset:
        return scope.dataset in space.settings(Selection).datasets
    return not scope.task or scope.task in space.settings(Talk).tasks


def _measure(
    space: Workspace, claims: Sequence[Claim], variant: Variant, known: Mapping[str, Result]
) -> Run:
    """Return one variant's values. Entries in `known` are read, and not computed."""
    parts = list(dict.fromkeys(_part_of(claim) for claim in claims if claim.entry not in known))
    results = dict(zip(parts, space.map(lambda p: _compute(space, *p), parts), strict=True))
    values = {c.id: c.measure(known.get(c.entry) or results[_part_of(c)]) for c in claims}
    return {
        "label": variant.label,
        "kind": variant.kind,
        "late": variant.late,
        "values": {id: None if math.isnan(value) else value for id, value in values.items()},
        "details": _all_details(results.values()),
    }


def _part_of(claim: Claim) -> tuple[str, Scope]:
    """Return the experiment that a claim reads, and the part of it."""
    (entry,), scope = select([claim.entry]), claim.scope
    return scope.experiment or entry.experiment, dataclasses.replace(scope, experiment=None)


def _compute(space: Workspace, experiment: str, scope: Scope) -> Result:
    with space.varied(scope.flags):
        return dict(resolve(experiment)(space, *scope.arguments))


def _all_details(results: Iterable[Result]) -> dict[str, Any]:
    """Return the numbers behind the values. A curve that was cut short gives way to a whole one."""
    found: dict[str, Any] = {}
    for result in results:
        for name, numbers in _details(result).items():
            epochs_known = len(found.get(name, {}).get("error", ()))
            if len(numbers.get("error", ())) >= epochs_known:
                found[name] = numbers
    return found


def _details(result: Result) -> dict[str, Any]:
    """Return a result's best points and curves. No union pays for variants, so ledgers go."""
    found = {}
    for series in result.get("series", []):
        if points := [point for point in series["points"] if point["published_bound"]]:
            name = " ".join(series.get(k, "") for k in ("dataset", "architecture", "method"))
            found[" ".join(name.split())] = best_published(points) | {"certificate": None}
    for curve in result["curves"] if "measure" in result else ():
        name = "{architecture} {augmentation} {fraction:.0%}".format(**curve)
        found[f"{name}, {result['measure']}"] = {
            "complexity": [_short(epoch["complexity"]) for epoch in curve["epochs"]],
            "error": [_short(generalisation_error(epoch)) for epoch in curve["epochs"]],
        }
    if "train_accuracy" in result:
        found["synthetic"] = {"mean_train_accuracy": float(np.mean(result["train_accuracy"]))}
    return found


def _short(value: float | None) -> float | None:
    """Return the value to four digits."""
    return value and float(f"{value:.4g}")
