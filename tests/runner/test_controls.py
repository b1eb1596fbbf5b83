"""Each effect's test must fail on a control: the committed result with that effect taken out."""

import copy
import math

import numpy as np
import pytest

from thesis_repro.runner.claims.register import matches, readings_matching

EFFECTS = [each for each in readings_matching("*") if each.criterion.kind == "effect"]


def points_in(result, method=""):
    return [p for s in result["series"] if method in s["method"] for p in s["points"]]


def epochs_in(result):
    return [epoch for curve in result["curves"] for epoch in curve["epochs"]]


def alike_methods(result):
    for series in result["series"]:
        series["points"] = [
            {"empirical_risk": risk, "published_bound": bound}
            for risk, bound in ((0.05, 0.45), (0.1, 0.3), (0.3, 0.4))
        ]


def idle_optimiser(result):
    methods = ("dp_sgd", "dp_sgd_unoptimised", "dp_sgd_optimised", "dp_sgd_optimised_no_chernoff")
    result["series"] = [{"dataset": d, "method": m} for d in result["datasets"] for m in methods]
    alike_methods(result)


def bounds_of(value, method=""):
    def change(result):
        for point in points_in(result, method):
            point |= {"empirical_risk": 0.1, "published_bound": value}

    return change


def alike_curves(result):
    for curve in result["curves"]:
        curve["epochs"] = result["curves"][0]["epochs"]


def shuffled_errors(result):
    epochs = result["curves"][0]["epochs"]
    order = np.random.default_rng(0).permutation([epoch["complexity"] for epoch in epochs])
    for epoch, complexity in zip(epochs, order, strict=True):
        epoch["complexity"] = complexity


def overfitting_at_once(result):
    for epoch in epochs_in(result):
        epoch["test_error"] = epoch["train_error"] + 0.1


def rows_with(change):
    def apply(result):
        for index, row in enumerate(result["rows"]):
            row |= change(index, row)

    return apply


def doubled_noise(kind):
    return rows_with(lambda _, row: {kind: row[kind] | {"mean": 3 * row[kind]["mean"]}})


def flat_bottomed_loss(result):
    for profile in result["profiles"]:
        profile["losses"] = [np.abs(profile["offsets"]) ** 10]


def clouds_of(shape):
    def change(result):
        for panel in result["panels"]:
            for cloud in panel["classes"]:
                cloud["points"] = shape(np.random.default_rng(0))

    return change


def gaussian(rng):
    return rng.normal(size=(2, 300)) * [[3], [0.5]]


def ring(rng):
    angles = rng.uniform(0, 2 * math.pi, 300)
    return np.array([np.cos(angles), np.sin(angles)]) + rng.normal(0, 0.1, (2, 300))


def four_blobs(rng):
    return rng.choice([-1, 1], (2, 300)) + rng.normal(0, 0.15, (2, 300))


def two_blobs(rng):
    return rng.choice([-1, 1], 300) + rng.normal(0, 0.25, (2, 300))


def cauchy(rng):
    return rng.standard_cauchy((2, 300))


def accuracy_without_a_transition(result):
    result["test_accuracy"] = np.full(np.shape(result["test_accuracy"]), 0.9)


def transition_that_falls(result):
    for step in result["transition"]:
        step["epsilon"] = 1 / step["dimension"]


def alike_problems(result):
    alike_methods(result)
    for dataset in result["datasets"].values():
        dataset |= {"train_error": 0.02, "test_error": 0.03}


def useless_prefix(result):
    for curve in result["curves"]:
        for point in curve["points"]:
            point["prefix"] = 2 * point["ghost"]


def talk_points_with(field, value):
    def change(result):
        for holder in result.get("curves") or result.get("paths") or [result]:
            for point in holder["points"]:
                point[field] = value

    return change


# By patterns over the readings' ids. The first match wins.
CONTROLS = {
    "fig1.1/correlates": shuffled_errors,
    "fig1.3/early-errors": overfitting_at_once,
    "fig1.[123]/* figA.5/* extra.random_labels/*": alike_curves,
    "fig1.4/convolutional* fig1.4/same-norm": doubled_noise("convolutional"),
    "fig1.4/locally_connected*": doubled_noise("locally_connected"),
    "fig1.4/concentrated": rows_with(lambda _, row: {"convolutional": row["locally_connected"]}),
    "table1.1/shrinks": rows_with(lambda _, row: {"log10_thesis": row["log10_neyshabur"]}),
    "*-non-vacuous fig2.2/prior-at-zero:2": bounds_of(0.95),
    "fig[23]*-vacuous fig2.2/prior-at-zero fig1/spectral-orders": bounds_of(0.3),
    "fig2.2/*-vi-*": bounds_of(0.15, "vi_"),
    "fig2.3/*": flat_bottomed_loss,
    "fig1/* fig2.[245]/* fig3.1/*": alike_methods,
    "figC.2/*": idle_optimiser,
    "figC.3/*": clouds_of(ring),
    "table3.2/on-par": rows_with(lambda _, row: {"generative": row["discriminative"] + 0.05}),
    "table3.3/same-order": rows_with(lambda _, row: {"predicted": row["complexity"] / 30}),
    "table3.3/same-ranking": rows_with(lambda index, _: {"predicted": 1 + index % 3}),
    "fig3.3/transition": accuracy_without_a_transition,
    "fig3.3/rate": transition_that_falls,
    "fig3.4/*": alike_problems,
    "talk.coupled/* talk.direct/* talk.covariance/*": bounds_of(0.44),
    "talk.half/*": bounds_of(0.11, "ghost"),
    "talk.distance/*": useless_prefix,
    "talk.predict/*": talk_points_with("distance", 1.0),
    "talk.gibbs/*": talk_points_with("lever", 0.4),
    "talk.oracle/oracle-vacuous": talk_points_with("bound", 0.2),
    "talk.oracle/data-dependent": talk_points_with("bound", 0.9),
}


def value_after(change, reading, committed):
    result = copy.deepcopy(committed(reading.entry))
    change(result)
    return reading.measure(result)


@pytest.mark.parametrize("reading", EFFECTS, ids=lambda reading: reading.id)
def test_an_effect_is_not_found_in_its_control(reading, committed):
    control = next(change for ids, change in CONTROLS.items() if matches(reading.id, ids))
    value = value_after(control, reading, committed)
    # A control that merely broke the measure would show nothing.
    assert math.isfinite(value)
    assert not reading.holds(value)


@pytest.mark.parametrize(
    ("shape", "is_concentrated", "is_gaussian"),
    [
        (gaussian, True, True),
        (cauchy, True, False),
        (ring, False, False),
        (two_blobs, False, False),
        (four_blobs, False, False),
    ],
)
def test_only_a_gaussian_passes_for_one(shape, is_concentrated, is_gaussian, committed):
    readings = readings_matching("figC.3/mnist10-*")
    found = [each.holds(value_after(clouds_of(shape), each, committed)) for each in readings]
    assert found == [is_concentrated, is_gaussian]


def test_a_method_that_only_guesses_is_not_called_vacuous(committed):
    def guess(result):
        for point in points_in(result):
            point |= {"empirical_risk": 0.5, "published_bound": 0.52}

    (reading,) = readings_matching("fig2.4/cifar2-oracle-vacuous")
    assert math.isnan(value_after(guess, reading, committed))
