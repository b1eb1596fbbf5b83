"""The summary of `certify` and `train` adds up, defines its terms, and shows code as code."""

import html
import re
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from thesis_repro.certification.requirement import verdict_on
from thesis_repro.summary import text
from thesis_repro.summary.page import summary_text, write_summary
from thesis_repro.summary.user_text import split_at_code

NUMBER = r"(\d[\d,]*(?:\.\d+)?)"
SHARES = st.floats(0, 1) | st.integers(0, 2000).map(lambda count: count / 2000)


def numbers(pattern, words):
    found = re.findall(pattern.replace("#", NUMBER), words)
    return [Decimal(each.replace(",", "")) for each in found]


def flat(content):
    return " ".join(summary_text(content).split())


@given(
    name=st.sampled_from(["certify", "private", "costs", "unlabelled"]),
    shares=st.lists(SHARES, min_size=3, max_size=3).map(sorted),
    top=st.sampled_from([1e-4, 0.3, 4.0, 25_000.0]),
)
def test_the_printed_parts_add_up_to_a_bound_that_is_rounded_up(name, shares, top, saved):
    content = saved(name, "model")
    risk, with_disagreement, bound = shares
    ledger = content["certificates"][0]
    ledger.update(empirical_risk=risk, bound=bound)
    if name == "unlabelled":
        ledger["inputs"]["disagreement"] = with_disagreement - risk
    if name == "costs":
        ledger["inputs"]["loss"]["range"] = [0, top]

    (shown,) = numbers("at most #", text.answer(content))
    (observed,) = numbers("is #", text.gap(content))
    assert "adds -" not in text.gap(content)
    assert observed + sum(numbers("adds #", text.gap(content))) == shown
    per_unit, size = (1, top) if name == "costs" else (100, 1)
    step = float(Decimal(1).scaleb(shown.as_tuple().exponent)) / per_unit
    assert bound * size <= float(shown / per_unit) <= bound * size + 1.001 * step
    assert float(observed / per_unit) == pytest.approx(risk * size, abs=0.501 * step)


def test_the_sum_that_separate_rounding_would_break(saved):
    content = saved("certify", "model")
    content["certificates"][0].update(empirical_risk=0.0283, bound=0.0312)
    words = flat(content)
    assert "at most 3.2%" in words and "is 2.8%," in words and "adds 0.4 points" in words


@given(bound=st.floats(0.24, 1) | st.floats(0, 0.01))
def test_a_class_s_error_and_recall_add_up_to_all_of_it(bound, saved):
    content = saved("predictions")
    content["certificates"][1].update(bound=bound, empirical_risk=bound / 2)
    *_, at_most, recall = text.class_table(content, text.headline(content)).rows[0]
    assert Decimal(at_most[:-1]) + Decimal(recall[:-1]) == 100


def test_the_vote_s_bound_is_twice_the_printed_one(saved):
    words = flat(saved("table"))
    assert "at most 13.1%" in words and "twice as often, which is 26.2%" in words


def test_a_verdict_agrees_with_the_numbers_that_it_prints(saved):
    content = saved("certify", "model")
    content["certificates"][0].update(empirical_risk=0.0283, bound=0.03121)
    verdict = verdict_on(content, 0.0315)["verdict"]
    assert "at most 3.15% is met" in verdict and "is 3.13% for" in verdict


@pytest.mark.parametrize("name", ["certify", "private", "costs", "table", "unlabelled"])
def test_the_model_s_own_bound_comes_first_and_a_posterior_is_defined_before_use(name, saved):
    words = flat(saved(name))
    assert re.match(r"The [\w, ]+ is at most \S+ for (your|the trained) model itself", words)
    before, term, _ = words.partition("posterior")
    assert not term or before.endswith("for each prediction. It is called the ")


@pytest.mark.parametrize("covers", ["draw", "posterior"])
def test_a_bound_on_a_noisy_model_says_what_it_does_not_cover(covers, saved):
    answer = text.answer(saved("certify", covers))
    assert "noisy" in answer.split(", with 95%")[0]
    assert answer.endswith("No bound here covers your model without noise.")


def test_a_test_set_alone_brings_no_terms_of_pac_bayes(saved):
    assert not re.search("KL|osterior|prior|Samples", flat(saved("predictions")))


@pytest.mark.parametrize(
    ("message", "code"),
    [
        ("Give `holdout`, or `per_class=True`.", ["holdout", "per_class=True"]),
        ("Give --holdout (or --prior_kind=prefix).", ["--holdout", "--prior_kind=prefix"]),
        (
            "Say repeats=\"independent\", or groups='ward'.",
            ['repeats="independent"', "groups='ward'"],
        ),
        ("The model's `init` and the prior's `backbone`'s side.", ["init", "backbone"]),
        ("The column 'a `b` --c d' and \"it's `e` too\" go to `ignore`.", ["ignore"]),
        ("Keras failed in `call()`.", ["call()"]),
        ("Give groups='a `b` c'.", []),
    ],
)
def test_only_our_own_words_are_code(message, code):
    pieces = split_at_code(message)
    assert pieces[1::2] == code
    assert "".join(pieces).replace("`", "") == message.replace("`", "")


def test_a_page_shows_code_as_code_and_a_user_s_names_as_text(saved, tmp_path):
    content = saved("table")
    name = "<b> `x` --y"
    content |= {"classes": [name, "yes"], "bound_if_independent": 0.01}
    content |= {"warnings": [f"Leave out {name!r} with `ignore`."], "next_step": "Give --holdout."}
    write_summary(content, tmp_path)
    page = (tmp_path / "summary.html").read_text("utf-8")
    code = re.findall("<code>(.*?)</code>", page)
    assert code[:3] == ["repeats=independent", "ignore", "--holdout"]
    assert page.count(html.escape(name)) == 2
    assert "`" not in page.replace(html.escape(name), "")
