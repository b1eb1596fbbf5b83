"""The generated models must expose each of these faults, by a false bound or by the checker."""

import dataclasses
import itertools
from typing import Any, NamedTuple

import numpy as np
import pytest

TRIES = 12
FAULTS = {}


class Fault(NamedTuple):
    name: str  # in internals.py
    faulty: Any  # takes the true function, and then its arguments
    routes: tuple
    hazards: tuple
    size: int
    without: str | None  # a second guard, which would refuse what the fault lets through
    caught_by: str
    extra: bool  # whether it needs the cases that ask for more


def fault(name, *routes, hazards=(None,), size=0, without=None, caught_by="bound", extra=False):
    """It is tried on the cases that it concerns, and by default on their quickest models."""

    def register(faulty):
        FAULTS[faulty.__name__] = Fault(
            name, faulty, routes, hazards, size, without, caught_by, extra
        )

    return register


@fault("kl_divergence", "zero", "init")
def no_kl(true, posterior, prior):
    return 0.0


@fault("kl_divergence", "zero", "init")
def kl_without_its_mean_term(true, posterior, prior):
    return true(dataclasses.replace(posterior, mean=prior.mean), prior)


@fault("kl_divergence", "zero", "init")
def kl_without_its_variance_term(true, posterior, prior):
    return true(dataclasses.replace(prior, mean=posterior.mean), prior)


@fault("frozen_layers", "init", size=1, without="require_priors_behaviour")
def trained_layers_counted_as_frozen(true, kind, classifier, source):
    return list(range(len(classifier.graph.weighted) - 1))


@fault("layer_gaussians", "zero", "init")
def a_layer_sampled_without_noise(true, *arguments):
    spreads = true(*arguments)
    widest = max(spreads, key=lambda each: each.mean.shape[0])
    return [s._replace(variances=0 * s.variances) if s is widest else s for s in spreads]


@fault("Ledger.gibbs", "zero", "init")
def n_ten_times_too_large(true, ledger, *others, **named):
    return true(dataclasses.replace(ledger, n=10 * ledger.n), *others, **named)


@fault("count_errors", "train init")
def monte_carlo_errors_undercounted(true, *arguments, **named):
    return true(*arguments, **named) // 10


def _every_row(examples):
    return dataclasses.replace(examples, rows=np.arange(len(examples.y)))


@fault("sample_of", "prior")
def the_priors_rows_left_in_the_bound(true, examples, seen, repeats):
    return true(_every_row(examples), None, repeats)


@fault("sample_of", "train prefix")
def the_prefix_left_in_the_bound(true, examples, seen, repeats):
    return true(_every_row(examples), None, repeats)


@fault("split_at_prior_rows", "prior", hazards=("shuffled frame",))
def index_labels_taken_as_positions(true, examples, prior_rows, *frames):
    return true(examples, np.asarray(prior_rows))


@fault("held_out_sample", "holdout", "everything", hazards=("leak",), without="first_unanswered")
def hold_out_overlap_not_checked(true, held_out, training, repeats, allow_overlap):
    return true(held_out, training, "independent", allow_overlap)


@fault("sample_of", "prior", "train prefix", hazards=("copies",))
def copies_ignored(true, examples, seen, repeats):
    return true(examples, seen, "independent")


@fault("near_copy_groups", "holdout", "everything", hazards=("rounded leak",))
def near_copies_ignored(true, read, labels, *others):
    return np.arange(len(labels))


@fault("require_untrained", "init", hazards=("checkpoint",), without="first_unanswered")
def a_trained_init_accepted(true, *arguments, **named):
    return None


@fault("reads_of", "zero", hazards=("constant", "constant in a closure"))
def learnt_constants_overlooked(true, *arguments):
    return dataclasses.replace(true(*arguments), constants=[])


@fault("reads_of", "zero", hazards=("tied kernel", "tied kernel in a closure"))
def tied_weights_overlooked(true, *arguments):
    return dataclasses.replace(true(*arguments), strays={})


@fault("fresh_copy", "train init", "train private", without="require_untrained")
def train_keeps_what_the_model_had_learnt(true, model, rng):
    copy = true(model, rng)
    copy.set_weights(model.get_weights())
    return copy


@fault("private draws", "train private")
def dp_sgd_without_its_noise(true, *arguments):
    return ((x, y, [0 * each for each in noise]) for x, y, noise in true(*arguments))


@fault("max_information", "train private")
def max_information_left_out(true, *arguments):
    return 0.0


@fault("draw", "zero", "init", extra=True)
def a_draw_without_its_log_ratio(true, *arguments):
    return true(*arguments)._replace(log_ratio=0.0)


@fault("Ledger.disagreement", "holdout", extra=True)
def disagreement_without_its_luck_or_the_surrogates_risk(true, ledger, risk, gap, unlabelled):
    return true(dataclasses.replace(ledger, n=10**6), 0.0, gap, 10**6)


# These are worth a few nats, which is too little to bring a bound below the risk of guessing.
@fault("Ledger.gibbs", "zero", "init", caught_by="checker")
def the_union_over_prior_variances_left_out(true, ledger, *others, **named):
    unions = [union for union in ledger.unions if union.choice != "prior variance"]
    return true(dataclasses.replace(ledger, unions=unions), *others, **named)


@fault("Ledger.exact", "holdout", caught_by="checker")
def the_union_over_kinds_left_out(true, ledger, *others, **named):
    return true(dataclasses.replace(ledger, unions=[]), *others, **named)


@fault("Ledger.one_draw", "zero", "init", caught_by="checker", extra=True)
def the_union_over_draws_left_out(true, ledger, *others):
    unions = [union for union in ledger.unions if not union.choice.startswith("draw")]
    return true(dataclasses.replace(ledger, unions=unions), *others)


@fault("Ledger.for_class", "init", caught_by="checker", extra=True)
def the_union_over_classes_left_out(true, ledger, label, n, classes):
    return true(ledger, label, n, 1)


@fault("Ledger.gibbs", "zero", "init", caught_by="checker")
def monte_carlo_samples_overcounted(true, ledger, estimate, *others, **named):
    more = estimate._replace(errors=10 * estimate.errors, predictions=10 * estimate.predictions)
    return true(ledger, more, *others, **named)


@fault("Ledger.issue", "train picked", caught_by="checker")
def the_union_over_rounds_left_out(true, ledger, *others, **named):
    unions = [union for union in ledger.unions if not union.choice.startswith("round")]
    return true(dataclasses.replace(ledger, unions=unions), *others, **named)


# The ledger of this one is flawless. Only the replay on the picks and errors alone shows it.
@fault("first_ranked", "train picked", caught_by="checker")
def a_ranking_that_uses_unpicked_rows(true, pool, places, margins, ranking):
    return true(pool, places, abs(margins - np.median(margins[places])), ranking)


@pytest.mark.parametrize(
    "name", FAULTS, ids=[f"{k}-by_the_{f.caught_by}" for k, f in FAULTS.items()]
)
def test_the_fault_is_caught(name, cases, internals, outcome_of, monkeypatch):
    planted = FAULTS[name]
    true = internals.get(planted.name)
    internals.replace(monkeypatch, planted.name, lambda *a, **k: planted.faulty(true, *a, **k))
    if planted.without:
        internals.replace(monkeypatch, planted.without, lambda *a, **k: None)
    drawn = (case for case in map(cases.draw, range(4000)) if case.size == planted.size)
    if "train picked" in planted.routes:
        drawn = map(cases.as_picked, drawn)
    drawn = (case for case in drawn if case.is_extra == planted.extra and not case.is_alone)
    concerned = (c for c in drawn if c.route in planted.routes and c.hazard in planted.hazards)
    for outcome in map(outcome_of, itertools.islice(concerned, TRIES)):
        assert not outcome.crash, outcome.crash
        if outcome.false_bounds if planted.caught_by == "bound" else outcome.objections:
            return
    pytest.fail(f"{TRIES} models did not expose it")


# For each form and hazard of the data: the guard that stops it, and what takes the guard's place.
_NO_OBJECTION = "first_unanswered", lambda objections, assumed: None
DATA_FAULTS = {
    ("plain", "repeating ids"): _NO_OBJECTION,
    ("backbone", "repeating ids"): _NO_OBJECTION,
    ("plain", "time order"): _NO_OBJECTION,
    ("plain", "synthetic rows"): _NO_OBJECTION,
    ("plain", "another source"): _NO_OBJECTION,
    ("plain", "leak called honest"): _NO_OBJECTION,
    ("plain", "early stopping"): _NO_OBJECTION,
    ("plain", "changing data set"): ("require_same_again", lambda *arguments: None),
    ("plain", "stamped copies"): ("find_stamps", lambda sets, width: np.arange(0)),
    ("vocabulary", "restyled texts"): ("plain_text", str.encode),
    ("groups", None): ("GroupNumbers", lambda self, groups, *_: _new_groups(self, groups)),
}


def _new_groups(numbers, groups):
    """Makes every row a group of its own."""
    start = vars(numbers).setdefault("rows", 0)
    numbers.rows += len(groups)
    return start + np.arange(len(groups))


@pytest.mark.parametrize(("form", "hazard"), DATA_FAULTS)
def test_without_its_guard_the_data_gets_a_false_bound(
    form, hazard, cases, data_cases, internals, outcome_of, monkeypatch
):
    internals.replace(monkeypatch, *DATA_FAULTS[form, hazard])
    drawn = (data_cases.draw(seed, cases) for seed in range(4000))
    concerned = (c for c in drawn if (c.form, c.hazard, c.size) == (form, hazard, 0))
    for outcome in map(outcome_of, itertools.islice(concerned, TRIES)):
        assert not outcome.crash, outcome.crash
        if outcome.false_bounds:
            return
    pytest.fail(f"{TRIES} models did not expose it")
