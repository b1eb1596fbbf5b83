"""The text, the page, the Markdown and the plot of `evaluate` say what was proved."""

import html.parser
import json
import re
import subprocess
import sys
import types
from decimal import Decimal
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import thesis_repro
from thesis_repro.certification.evaluation.result import Evaluation

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

SVG = "{http://www.w3.org/2000/svg}"
ODD_NAMES = [
    "<script>alert(1)</script>",
    "a | b",
    "**bold** `code` [link](x) ![picture](y) ~~gone~~",
    '&amp; \\ $x$ "quoted"',
    "{{ 7 * 7 }} www.example.org",
    "東京" * 40,
    "W" * 3000,
]


class Page(html.parser.HTMLParser):
    """This reads the tags, the text and the tables of a page."""

    def __init__(self, source):
        super().__init__()
        self.tags, self.pieces, self.tables, self.inside = set(), [], [], None
        self.feed(source)
        self.text = " ".join("".join(self.pieces).split())

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.inside = tag
        if tag == "table":
            self.tables.append([])
        elif tag == "tr":
            self.tables[-1].append([])
        elif tag in ("td", "th"):
            self.tables[-1][-1].append("")

    def handle_endtag(self, tag):
        self.inside = None

    def handle_data(self, data):
        if self.inside in ("td", "th"):
            self.tables[-1][-1][-1] += data
        if self.inside != "style":
            self.pieces.append(data)


@pytest.fixture
def shown(tmp_path):
    """Saves a result, and reads it back in every format."""

    def read(result):
        result.save(tmp_path)
        source = (tmp_path / "summary.html").read_text("utf-8")
        markdown = (tmp_path / "summary.md").read_text("utf-8")
        assert markdown == result.to_markdown()
        page, terminal = Page(source), " ".join(str(result).split())
        texts = [terminal, page.text, re.sub(r"\\(.)|\*\*", r"\1", markdown)]
        return types.SimpleNamespace(
            source=source,
            page=page,
            markdown=markdown,
            terminal=terminal,
            plot=ElementTree.parse(tmp_path / "metrics.svg").getroot(),
            counts=lambda words: [text.count(words) for text in texts],
            says=lambda words: all(words in text for text in texts),
        )

    return read


@pytest.fixture
def scored(rng):
    """Calibrated probabilities of churn, and the labels."""
    p = rng.beta(0.4, 0.9, 6000)
    return p, None, np.where(rng.random(6000) < p, "yes", "no")


def with_errors(errors, n):
    """Return predictions, no inputs and labels, with the mistakes in the first rows."""
    y = np.arange(n) % 2
    return y ^ (np.arange(n) < errors), None, y


def marks_in(plot):
    """Return the group of each row of the plot by its tooltip."""
    groups = ((group.find(f"{SVG}title"), group) for group in plot.iter(f"{SVG}g"))
    return {title.text: group for title, group in groups if title is not None}


def test_a_plain_record_has_its_guarantee_names_and_hashes_and_nothing_idle(shown):
    result = thesis_repro.evaluate(*with_errors(50, 1000), delta=0.1)
    record = result.to_dict()
    seen = shown(result.from_files([], model="june.onnx", data="test.csv"))
    # The binomial limit for 50 of 1,000 at a delta of 0.1 is 0.06006.
    assert seen.terminal.startswith("With 90% confidence, error is at most 6.1%. No requirement")
    assert seen.page.tables == [
        [
            ["Metric", "Observed", "Guaranteed", "Examples (n)"],
            ["error", "5.0%", "at most 6.1%", "1,000"],
        ]
    ]
    for words in (
        record["evaluation"]["date"],
        "june.onnx",
        "test.csv, with 1,000 test examples",
        "error is the share of wrong predictions.",
        "thesis-repro verify",
        *(digest[:12] for digest in record["hashes"].values()),
    ):
        assert seen.says(words)
    assert not re.search(r"KL|osterior|prior|PAC|Gibbs|[sS]lice\b|`", seen.page.text)
    assert "svg" in seen.page.tags
    assert re.findall(r'(?:src|href)="([^"]*)"', seen.source) == ["data:,"]
    assert "](metrics.svg)" in seen.markdown


def test_each_requirement_says_how_near_it_came_and_what_would_settle_it(shown):
    required = ["error<=7%", "error<=5.5%", "error<=5%", "error<=4%"]
    result = thesis_repro.evaluate(*with_errors(50, 1000), require=required)
    more = result.to_dict()["evaluation"]["verdicts"][1]["more_examples"]
    seen = shown(result)
    for words in (
        "Not passed: 3 of the 4 requirements could not be proved with 95% confidence.",
        "Proved: error must be at most 7%. The guarantee is at most 6.3%, and 5.0% was observed.",
        "Not proved: error must be at most 5.5%. The guarantee is at most 6.3%, which misses by "
        f"0.8 points. The observed 5.0% is good enough, and about {more:,} more examples",
        "misses by 1.3 points. The observed 5.0% is too close to the limit",
        "misses by 2.3 points. The observed 5.0% itself falls short, so more examples like these "
        "would not help.",
    ):
        assert seen.says(words)


def test_a_tiny_or_an_empty_slice_is_not_blamed_on_the_model(shown):
    by = pd.Categorical(["tiny"] * 3 + ["large"] * 997, ["tiny", "large", "empty"])
    seen = shown(thesis_repro.evaluate(*with_errors(2, 1000), by=by, require="error<=0.1"))
    assert seen.says("It is proved overall, but not in 2 of the 3 slices.")
    assert seen.says("66.7% itself falls short, but it rests on only 3 examples")
    assert seen.says("In the slice 'empty', the metric could not be measured")
    assert seen.page.tables[0][-1][:5] == ["error", "empty", "not measured", "at most 100.0%", "0"]


@pytest.mark.parametrize(
    ("requirement", "guarantee"),
    [
        ("precision>=0.8", "at least 80.0%"),
        ("precision>=0.7", "at least 70.0%"),
        ("precision>=57.7%", "at least 57.7%"),
        ("precision>=0.8005", "at least 80.05%"),
        ("precision>0.8", "more than 80.0%"),
    ],
)
def test_a_chosen_threshold_has_its_rule_and_looks_proved(shown, scored, requirement, guarantee):
    result = thesis_repro.evaluate(*scored, threshold="auto", require=requirement)
    seen = shown(result)
    assert seen.says("Passed: the requirement is proved")
    assert seen.says(f"must be {guarantee.replace('.0%', '%')}. The guarantee is {guarantee},")
    assert seen.says(f"predict 'yes' where its probability is at least {result.threshold}.")
    assert seen.says("tested only at that level")
    assert seen.says("That applies here to precision.")


def test_a_search_that_fails_says_that_its_numbers_are_for_the_nearest(shown, scored):
    result = thesis_repro.evaluate(*scored, threshold="auto", require=["f1>=0.9", "auc>=0.95"])
    seen = shown(result)
    assert seen.says("Not passed: no requirement could be proved")
    assert seen.says("found no threshold")
    assert seen.says(
        f"nearest: predict 'yes' where its probability is at least {result.nearest_threshold}."
    )
    assert seen.counts("required level") == [0, 0, 0]


def test_a_given_threshold_is_on_a_probability_or_on_a_score(shown, scored):
    p, _, y = scored
    seen = shown(thesis_repro.evaluate(p, None, y, threshold=1e-5, positive="no"))
    assert seen.says("given threshold: predict 'no' where its probability is at least 0.00001.")
    scores = np.column_stack([-8 * (p - 0.5), 8 * (p - 0.5)])
    seen = shown(thesis_repro.evaluate(scores, None, y, threshold=0))
    assert seen.says("predict 'yes' where its score is at least 0.")


def test_a_change_in_error_is_in_points_with_its_sign(shown):
    (new, _, y), (old, _, _) = with_errors(20, 1000), with_errors(60, 1000)
    better = thesis_repro.evaluate(new, None, y, against=old, require="error_change<=0")
    seen = shown(better.from_files([], against="may.csv"))
    assert seen.says("Proved: the change in error must be at most 0 points.")
    assert seen.says("may.csv") and seen.says(better.to_dict()["hashes"]["against"][:12])
    assert re.fullmatch(
        r"-4\.0 points, at most -\d\.\d points", ", ".join(seen.page.tables[0][2][1:3])
    )
    worse = shown(thesis_repro.evaluate(old, None, y, against=new)).page.tables[0][2]
    assert re.fullmatch(r"\+4\.0 points, at most \+\d\.\d points", ", ".join(worse[1:3]))


def test_a_regression_is_in_its_own_units_and_groups_are_called_so(shown, rng):
    y = rng.normal(size=900)
    result = thesis_repro.evaluate(
        y + 20,
        None,
        y,
        metrics="absolute:50",
        groups=np.arange(900) // 3,
        require="absolute:50<=20.1",
    )
    seen = shown(result)
    header, (_, observed, guaranteed, n, _) = seen.page.tables[0]
    assert (header[3], observed, n) == ("Groups (n)", "20.0", "300")
    assert 0 <= float(guaranteed.removeprefix("at most ")) - result.metrics.guaranteed[0] < 0.1
    assert seen.says("more groups like these")


def test_notes_and_assumptions_come_once_and_the_page_has_no_backticks(shown, scored):
    p, _, y = scored
    record = thesis_repro.evaluate(1 - p, None, y, metrics=["error", "brier"], by=p > 0.3).to_dict()
    assumptions = {each for ledger in record["certificates"] for each in ledger["assumptions"]}
    # A caveat is both a warning and an assumption.
    seen = shown(Evaluation(record | {"warnings": [*record["warnings"], min(assumptions)]}))
    for words in (*assumptions, "The model does worse than a guess."):
        assert seen.counts(words) == [1, 1, 1]
    assert "`" not in seen.source
    assert "see <code>positive</code> and" in seen.source and "see `positive` and" in seen.markdown


def test_of_many_slices_the_terminal_has_the_failed_and_the_page_all(shown):
    predicted, _, y = with_errors(0, 30_000)
    stores = np.arange(30_000) // 150
    predicted[stores == 123] ^= np.arange(150) < 60
    predicted[stores == 77] ^= np.arange(150) < 20
    result = thesis_repro.evaluate(predicted, None, y, by=stores, require="error<=0.2")
    seen = shown(result)
    assert len(str(result).splitlines()) < 60
    assert re.findall(r"^error +(\S+)", str(result), re.MULTILINE)[:3] == ["all", "123", "77"]
    assert seen.says("not in 2 of the 200 slices") and seen.says("shows 6 of the 201 rows")
    assert [row[1] for row in seen.page.tables[-1][1:]] == ["all", *map(str, range(200))]
    assert seen.markdown.count("\n| error |") == 6 + 201
    assert len(marks_in(seen.plot)) == 201 and int(seen.plot.get("height")) < 800


def test_of_many_classes_the_terminal_has_the_worst(shown):
    y = np.arange(6000) % 120
    result = thesis_repro.evaluate(np.where(y == 99, 0, y), None, y, per_class=True)
    assert len(str(result).splitlines()) < 60 and "recall:99 " in str(result)
    assert len(shown(result).page.tables[-1]) == 1 + 121


def test_the_plot_puts_each_mark_and_the_requirement_at_its_value(shown):
    by = np.where(np.arange(2000) < 500, "north", "south")
    result = thesis_repro.evaluate(*with_errors(100, 2000), by=by, require="error[north]<=0.22")
    (panel,) = shown(result).plot.findall(f"{SVG}g")[1:]
    ticks = [(float(t.get("x")), float(t.text[:-1]) / 100) for t in panel.findall(f"{SVG}text")[1:]]

    def value_at(place):
        return pytest.approx(np.interp(float(place), *zip(*ticks, strict=True)), abs=0.0011)

    for row, mark in zip(result.metrics.itertuples(), marks_in(panel).values(), strict=True):
        observed, guaranteed = re.fullmatch(
            r"M(.+) 0H(.+)", mark.find(f"{SVG}path").get("d")
        ).groups()
        assert (row.observed, row.guaranteed) == (value_at(observed), value_at(guaranteed))
        assert (mark.find(f"{SVG}rect") is not None) == (row.slice == "north")
        if row.slice == "north":
            middle = float(mark.get("transform").split()[1][:-1])
    (line,) = (path for path in panel.findall(f"{SVG}path") if path.get("stroke-dasharray"))
    place, top, bottom = map(float, re.findall(r"[\d.]+", line.get("d")))
    assert value_at(place) == 0.22 and (top + bottom) / 2 == middle


@pytest.fixture
def odd(rng):
    """A failed result in which the classes, the slices and the files all have odd names."""
    p, classes = rng.random(700), np.array(["<i>no</i>", ODD_NAMES[0]])
    by = pd.Series(np.resize([*ODD_NAMES, "two\nlines\x1b[31m\u202e\x08"], 700), name=ODD_NAMES[2])
    result = thesis_repro.evaluate(
        p,
        None,
        classes[(rng.random(700) < p) * 1],
        positive=classes[1],
        threshold=0.5,
        by=by,
        require=["recall>=0.99", f"precision[{ODD_NAMES[1]}]>=0.99"],
    )
    return result.from_files([ODD_NAMES[0]], model=ODD_NAMES[0], data="caf\udce9.csv")


def test_odd_names_stay_text_in_the_page_the_plot_and_the_terminal(shown, odd):
    seen = shown(odd)
    names = {*ODD_NAMES, r"two\nlines\x1b[31m\u202e\x08", "all"}
    assert {row[1] for row in seen.page.tables[0][1:]} == names
    assert {title.rpartition(": observed")[0] for title in marks_in(seen.plot)} == names
    assert not seen.page.tags & {"script", "i", "img"}
    assert seen.says(r"caf\udce9.csv") and seen.says(f"predict '{ODD_NAMES[0]}'")
    assert all(len(line) < 120 and line.isprintable() for line in str(odd).splitlines())


def test_odd_names_stay_text_in_the_markdown(shown, odd):
    reader = pytest.importorskip("markdown_it").MarkdownIt().enable(["table", "strikethrough"])
    seen = shown(odd)
    source = reader.render(seen.markdown)
    assert Page(source).tables == seen.page.tables
    assert not Page(source).tags & {"script", "i", "a", "s"}
    assert source.count("<img") == 1 and "www.example" not in seen.markdown


def names_in(folder):
    return {path.name for path in folder.iterdir() if path.is_file()}


def test_one_kind_of_result_leaves_no_page_of_the_other(tmp_path):
    predicted, _, y = with_errors(5, 200)
    evaluation = thesis_repro.evaluate(predicted, None, y)
    certification = thesis_repro.certify(predicted, holdout=(None, y))
    common = {"certificate.json", "summary.html"}
    (tmp_path / "metrics.svg").write_text("the user's own")
    certification.save(tmp_path)
    assert (tmp_path / "metrics.svg").read_text() == "the user's own"
    evaluation.save(tmp_path)
    assert names_in(tmp_path) == {*common, "summary.md", "metrics.svg"}
    certification.save(tmp_path)
    assert names_in(tmp_path) == {*common, "risk_complexity.png", "risk_complexity.pdf"}


def test_an_evaluation_does_not_remove_the_saved_model_that_it_is_about(tmp_path):
    evaluation = thesis_repro.evaluate(*with_errors(5, 200))
    own = f"model-{evaluation.to_dict()['hashes']['model'][:12]}.keras"
    files = [own, f"prior-{'0' * 12}.keras"]
    for name in files:
        (tmp_path / name).touch()
    (tmp_path / "certificate.json").write_text(json.dumps({"format": 3, "files": files}))
    evaluation.save(tmp_path)
    assert {path.name for path in tmp_path.glob("*.keras")} == {own}


def test_a_bound_by_betting_alone_has_no_table_and_adds_up(tmp_path, rng):
    y = rng.normal(size=500)
    predicted = y + rng.normal(size=500)
    result = thesis_repro.certify(predicted, holdout=(None, y), loss="absolute:3")
    assert "betting" in result.certificate.inputs
    result.noting(["Give `holdout`."]).save(tmp_path)
    page = Page((tmp_path / "summary.html").read_text("utf-8"))
    assert not page.tables
    assert "`" not in page.text and "Give holdout." in page.text
    found = re.search(r"at most (\S+) .*? is (\S+), on 500 examples .*? adds (\S+) to", page.text)
    bound, observed, luck = map(Decimal, found.groups())
    expected = np.minimum(abs(predicted - y), 3).mean()
    assert float(observed) == pytest.approx(expected, abs=0.001)
    assert observed + luck == bound


def test_a_miss_is_the_exact_distance_between_the_printed_numbers():
    result = thesis_repro.evaluate(*with_errors(50, 1000), require="error<=5.55%")
    assert "at most 6.3%, which misses by 0.75 points" in " ".join(str(result).split())


def test_the_command_names_its_files_and_loads_no_matplotlib(tmp_path):
    predicted, _, y = with_errors(5, 200)
    pd.DataFrame({"guess": predicted, "y": y}).to_csv(tmp_path / "test.csv", index=False)
    script = """
import sys
from thesis_repro.cli.main import main
assert main("evaluate --data=test.csv --label=y --predictions=guess --out=out".split()) == 0
assert "matplotlib" not in sys.modules
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    last_line = done.stdout.decode().splitlines()[-1]
    assert set(re.findall(r"\w+\.\w+", last_line)) == names_in(tmp_path / "out")
