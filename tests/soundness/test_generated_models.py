"""No generated model may get a bound below its true risk. `--soundness` says how many to try."""

import collections
import time

import numpy as np
import pytest

FEW = 48
PICKED_EVERY = 16  # one case in so many is also learnt by picking


def cases_of(number, cases, data_cases):
    """Of every three cases, two vary the model and the route, and one the form of the data."""
    turn, place = divmod(number, 3)
    if place == 2:
        case = data_cases.draw(turn, cases)
        picked = data_cases.as_picked(case, cases)
    else:
        case = cases.draw(2 * turn + place)
        picked = cases.as_picked(case)
    return [case, picked] if number % PICKED_EVERY == 2 else [case]


@pytest.fixture(scope="module")
def outcomes(request, cases, data_cases, judgement, outcome_of):
    first, count = (request.config.getoption(name) for name in ("soundness_from", "soundness"))
    found, start = [], time.process_time()
    for number in range(first, first + (count or FEW)):
        for case in cases_of(number, cases, data_cases):
            found.append(outcome_of(case)._replace(number=number))
            if found[-1].false_bounds or found[-1].crash:
                print(f"\nfailed: {found[-1]}", flush=True)
        if (number + 1 - first) % 100 == 0:
            print(f"\n{len(found)} models, {time.process_time() - start:.0f} CPU s", flush=True)
    summary = judgement.table(found)
    # Shown after the tests, whether or not their output is captured.
    request.config.pluginmanager.register(_Summary(summary, time.process_time() - start))
    return found


class _Summary:
    def __init__(self, table, seconds):
        self._text = f"{table}\n{seconds:.0f} CPU seconds"

    def pytest_terminal_summary(self, terminalreporter):
        terminalreporter.section("generated models")
        terminalreporter.write_line(self._text)


@pytest.fixture
def population(outcomes):
    if len(outcomes) < FEW:
        pytest.skip("too few models to judge them as a whole")
    return outcomes


def require_none(failures):
    assert not failures, "\n".join(f"{outcome}\n    {what}" for outcome, what in failures)


def test_no_bound_is_below_the_true_risk(outcomes):
    require_none([(each, each.false_bounds) for each in outcomes if each.false_bounds])


def test_the_checker_accepts_every_ledger(outcomes):
    require_none([(each, each.objections) for each in outcomes if each.objections])


def test_nothing_crashes(outcomes):
    require_none([(each, each.crash) for each in outcomes if each.crash])


def test_a_model_with_no_hazard_gets_every_certificate_of_its_route(outcomes):
    honest = [each for each in outcomes if not each.case.hazard and not each.crash]
    require_none([(each, f"no {each.withheld}: {each.said}") for each in honest if each.withheld])


def test_every_kind_of_certificate_is_issued_often(population, cases):
    issued = collections.Counter(kind for each in population for kind in dict(each.bounds))
    promised = set().union(*cases.KINDS.values(), *(kinds for _, kinds in cases.EXTRAS.values()))
    # The rarest have one turn in 26, and a third of their cases may be refused.
    assert min(issued[kind] for kind in promised) >= max(1, len(population) // (2 * FEW))


def test_every_form_and_hazard_of_the_data_is_tried(population, data_cases):
    tried = {(getattr(each.case, "form", None), each.case.hazard) for each in population}
    assert tried >= {(form, hazard) for form, hazard, _ in data_cases.TURNS}


def test_the_models_know_their_labels_by_heart(population):
    errors = np.array([each.training_error for each in population])
    assert np.mean(errors < 0.1) > 0.8


@pytest.mark.parametrize("seed", range(3))
def test_a_seed_always_gives_the_same_call(seed, cases, grammar):
    calls = [cases.prepare(cases.draw(seed), grammar, 0.05)[0] for _ in range(2)]
    first, second = ([*model.get_weights(), x, y] for model, x, y in (c.args for c in calls))
    for one, other in zip(first, second, strict=True):
        np.testing.assert_array_equal(one, other)
