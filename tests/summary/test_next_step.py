"""The next step fits what the user gave and got."""

import numpy as np
import pytest

from thesis_repro import certify
from thesis_repro.certification.advice import next_step
from thesis_repro.wording import as_command

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def scored(content, risk, bound, **inputs):
    """Returns the content with other numbers in its first ledger."""
    content["certificates"][0].update(empirical_risk=risk, bound=bound)
    content["certificates"][0]["inputs"].update(inputs)
    return content


def on_predictions(sizes, errors, **arguments):
    """Certifies predictions for classes of these sizes, with so many errors in each."""
    y = np.repeat(range(len(sizes)), sizes)
    is_wrong = np.concatenate(
        [np.arange(size) < count for size, count in zip(sizes, errors, strict=True)]
    )
    return certify(np.where(is_wrong, 1 - y, y), holdout=(None, y), **arguments)


@pytest.mark.parametrize(
    ("sizes", "errors", "arguments", "advice"),
    [
        ((50, 50), (1, 1), {}, "Add held-out examples. With four times"),
        ((5000, 5000), (500, 500), {}, "To lower the bound, improve the model."),
        ((50, 50), (25, 24), {}, "little better than a guess. Check that the inputs are prepared"),
        ((8, 8), (3, 3), {}, "Add held-out examples."),
        ((980, 20), (0, 5), {}, "A class is rare"),
        (
            (980, 20),
            (0, 2),
            {"per_class": True},
            "The class '1' has the worst bound, which rests on only 20",
        ),
        ((980, 20), (0, 19), {"per_class": True}, "Improve the model on the class '1'"),
        ((50, 50), (1, 1), {"per_class": True, "classes": [0, 1, 2]}, "examples of the class '2'"),
    ],
)
def test_after_a_test_set(sizes, errors, arguments, advice):
    step = on_predictions(sizes, errors, **arguments).details["next_step"]
    assert advice in step
    assert not any(word in step for word in ("`holdout`", "`train`", "class_weight", "`init`"))
    assert ("per_class" in step) == (advice == "A class is rare")


@pytest.mark.parametrize(
    ("limit", "advice"),
    [(0.2, "Nothing more is needed"), (0.102, "Add held-out"), (0.09, "improve the model")],
)
def test_after_a_requirement(limit, advice):
    result = on_predictions((5000, 5000), (500, 500)).judged_against(limit)
    assert advice in result.details["next_step"]


def test_equal_rows_come_first(saved):
    content = saved("certify") | {"bound_if_independent": 0.01}
    assert next_step(content).endswith('give repeats="independent".')


@pytest.mark.parametrize(("name", "advice"), [("table", "Add groups"), ("unlabelled", "Label")])
def test_bounds_by_class_are_not_advised_where_there_are_none(name, advice, saved):
    step = next_step(saved(name) | {"class_shares": [0.99, 0.01]})
    assert step.startswith(advice) and "per_class" not in step


def test_after_unlabelled_inputs(saved):
    content = saved("unlabelled")
    assert "give them as `holdout`" in next_step(content)
    content["certificates"] += scored(saved("certify", "model"), 0.2, 0.5)["certificates"]
    assert "add them to `holdout`" in next_step(content)
    assert "architecture as `surrogate`" in next_step(scored(content, 0.15, 0.4))


@pytest.mark.parametrize(
    ("covers", "bound", "inputs", "said", "unsaid"),
    [
        ("posterior", 0.4, {}, ["`unlabelled`", "`draws=16`"], ["`init`"]),
        ("draw", 0.4, {}, ["`unlabelled`"], ["draws", "`init`"]),
        ("posterior", 0.9, {}, ["near its initial weights"], ["draws", "`init`"]),
        ("posterior", 0.9, {"prior": "prior"}, ["near the prior"], ["draws", "`prior`"]),
        ("posterior", 0.9, {"prior": "zero"}, ["`init`"], ["draws"]),
        ("posterior", 0.4, {"groups": True}, [], ["unlabelled"]),
        ("posterior", 0.4, {"loss": {"name": "tolerance:0.5"}}, [], ["unlabelled"]),
        ("model", 0.9, {"covers": "prior"}, [], ["draws", "epochs"]),
    ],
)
def test_when_no_bound_covers_the_model(covers, bound, inputs, said, unsaid, saved):
    step = next_step(scored(saved("certify", covers), 0.3, bound, **inputs))
    assert all(words in step for words in ["`holdout`", "`train`", *said])
    assert not any(words in step for words in unsaid)


@pytest.mark.parametrize(
    ("training", "risk", "bound", "said", "unsaid"),
    [
        ({"prior_kind": "init"}, 0.2, 0.9, 'prior_kind="prefix"', "holdout"),
        ({"prior_kind": "private"}, 0.2, 0.4, 'prior_kind="prefix"', "holdout"),
        ({}, 0.01, 0.05, "Add examples", "prefix"),
        ({}, 0.2, 0.22, "a better architecture", "held-out"),
        ({"built": True}, 0.2, 0.22, "more informative inputs", "architecture"),
        ({}, 0.65, 0.7, "Normalization", "prefix"),
        ({"built": True}, 0.65, 0.7, "can predict the labels", "Normalization"),
    ],
)
def test_after_training(training, risk, bound, said, unsaid, saved):
    content = saved("certify", "model") | {"training": {"prior_kind": "prefix", **training}}
    step = next_step(scored(content, risk, bound))
    assert said in step and unsaid not in step


def test_class_weights_are_advised_only_to_one_who_trained_without_them():
    content = on_predictions((980, 20), (0, 19), per_class=True).to_dict()
    content["training"] = {"prior_kind": "prefix"}
    assert 'class_weight="balanced"' in next_step(content)
    content["training"]["class_weight"] = [1, 49]
    assert "class_weight" not in next_step(content)


def test_a_command_is_advised_in_flags(saved):
    with as_command():
        step = next_step(saved("certify", "posterior"))
    assert "--holdout" in step and "--draws=16" in step
