"""Measures an ablation's claims under each of its variants, running no more than they read."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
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
from thesis_repro.runner.claims.register import claims_matching

Run = dict[str, Any]


def run(space: Workspace, id: str, figures: Mapping[str, Result] | None = None) -> dict[str, Any]:
    """`figures` are stored results by their ids, which stand in for the default run."""
    plan, settings, figures = plan_of(id), space.settings(Ablations), figures or {}
    claims = [claim for claim in claims_matching(plan.claims) if _is_chosen(space, claim.scope)]
    default, variants = Variant({}, "default"), list(plan.variants)

    def measure(variant: Variant) -> Run:
        with space.varied(variant.flags, variant.seed_step):
            if plan.reading:
                known = {name: resolve(plan.reading)(space, one) for name, one in figures.items()}
                return _measure(space, claims, variant, known)
            return _measure(space, claims, variant, figures if variant is default else {})

    if not variants:
        values = measure(default)["values"]
        claims = [claim for claim in claims if claim.is_close(values[claim.id])]
        variants = [Variant({}, "seed", step) for step in range(1, settings.seeds)]
    runs = space.map(measure, [default, *variants[: settings.variants or None]])
    # Last, since a worker is sent every data set that has been noted.
    read = sorted({claim.entry for claim in claims} & set(figures))
    for name in read:
        space.adopt(figures[name])
    accepted = {claim.id: claim.tolerance for claim in claims}
    return {"accepted": accepted, "stored_figures": read, "runs": runs}


def _is_chosen(space: Workspace, scope: Scope) -> bool:
    """--datasets and --talk_tasks narrow an ablation as they narrow a figure."""
    if scope.dataset:
        return scope.dataset in space.settings(Selection).datasets
    return not scope.task or scope.task in space.settings(Talk).tasks


def _measure(
    space: Workspace, claims: Sequence[Claim], variant: Variant, known: Mapping[str, Result]
) -> Run:
    parts = list(dict.fromkeys(_part_of(claim) for claim in claims if claim.entry not in known))
    results = dict(zip(parts, space.map(lambda p: _compute(space, *p), parts), strict=True))
    values = {c.id: c.measure(known.get(c.entry) or results[_part_of(c)]) for c in claims}
    return {
        "label": variant.label,
        "kind": variant.kind,
        "late": variant.late,
        "values": {id: None if math.isnan(value) else value for id, value in values.items()},
        "reproduces": [claim.id for claim in claims if claim.holds(values[claim.id])],
        "details": {k: v for result in results.values() for k, v in _details(result).items()},
    }


def _part_of(claim: Claim) -> tuple[str, Scope]:
    (entry,), scope = select([claim.entry]), claim.scope
    return scope.experiment or entry.experiment, dataclasses.replace(scope, experiment=None)


def _compute(space: Workspace, experiment: str, scope: Scope) -> Result:
    with space.varied(scope.flags):
        return dict(resolve(experiment)(space, *scope.arguments))


def _details(result: Result) -> dict[str, Any]:
    """The numbers behind the values. Without ledgers: no union pays for trying the variants."""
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
    return value and float(f"{value:.4g}")
