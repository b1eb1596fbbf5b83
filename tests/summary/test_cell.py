"""Results have a short repr, and show in Jupyter without touching the rest of the notebook."""

import dataclasses
import re
from html.parser import HTMLParser

import numpy as np
import pytest

import thesis_repro
from thesis_repro.certification.verify import check_ledgers, subjects_of
from thesis_repro.certification.verify.findings import Report

MARKUP = "</div><script>alert(1)</script><h2>$x$"

pytestmark = pytest.mark.filterwarnings("ignore")


class Cell(HTMLParser):
    """Reads a cell's tags, their addresses, its styles and its visible text."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.sources, self.styles, self.text = [], [], "", ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.sources += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        if self.cdata_elem == "style":
            self.styles += data
        else:
            self.text += data


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    import keras

    rng = np.random.default_rng(0)
    x = rng.normal(size=(600, 3))
    y = np.array([MARKUP, "plain"])[(x[:, 0] + rng.normal(0, 0.3, 600) > 0) * 1]
    model = keras.Sequential([keras.Input((3,)), keras.layers.Dense(2)])
    model.set_weights([np.float32([[0, 3], [0, 0], [0, 0]]), np.zeros(2)])
    certified = thesis_repro.certify(model, x[:300], y[:300], holdout=(x[300:], y[300:]))
    certified.save(folder := tmp_path_factory.mktemp("result"))
    content = certified.to_dict()
    return {
        "certify": certified,
        "load": thesis_repro.load(folder),
        "evaluate": thesis_repro.evaluate(model, x, y, by=rng.choice([MARKUP, "b"], 600)),
        "report": Report(content, subjects_of(content), check_ledgers(content)),
    }


def test_every_repr_is_one_short_line(results):
    certified = results["certify"]
    parts = [certified.certificate, certified.posterior, certified.predictor]
    parts += [results["evaluate"].certificates[0], next(check_ledgers(certified.to_dict()))]
    parts.append(thesis_repro.Gaussian([np.ones((30, 30))], 0.25))
    for each in [*results.values(), *parts]:
        assert "\n" not in repr(each) and len(repr(each)) < 250 and " at 0x" not in repr(each)
    first_sentence = " ".join(str(certified).split()).split(" confidence.")[0]
    assert first_sentence in repr(certified) and first_sentence in repr(results["load"])


@pytest.mark.parametrize(("bound", "shown"), [(0.12341, "0.1235"), (0.25, "0.25"), (1.0, "1.0")])
def test_a_certificates_repr_rounds_its_bound_up(bound, shown, results):
    certificate = dataclasses.replace(results["certify"].certificate, bound=bound)
    assert repr(certificate).startswith(f"Certificate(bound={shown}, method='holdout', n=300,")


@pytest.mark.parametrize("name", ["certify", "load", "evaluate"])
def test_a_cell_has_the_summary_and_the_picture_and_keeps_to_itself(name, results):
    html = results[name]._repr_html_()
    cell = Cell(html)
    assert " ".join(str(results[name]).split())[:50] in " ".join(cell.text.split())
    assert "assum" in cell.text and {"img", "svg"} & set(cell.tags)
    assert all(source.startswith("data:image/png") for source in cell.sources)

    assert MARKUP in cell.text
    assert not {"script", "html", "body", "h1", "h2", "link"} & set(cell.tags)
    assert html.count("<div") == html.count("</div>")
    selectors = ",".join(re.findall(r"([^{}]+)\{", cell.styles)).split(",")
    assert all(selector.split()[0] == "div.thesis-repro" for selector in selectors)
    # A fixed colour of text could not suit both a light and a dark theme.
    assert not re.search(r"[ {]color:", cell.styles)


def test_a_report_shows_its_failures_as_text(results):
    content = results["certify"].to_dict() | {"warnings": [MARKUP]}
    content["certificates"][0]["bound"] = 0.001
    report = Report(content, subjects_of(content), check_ledgers(content))
    assert repr(report).startswith("<Report: NOT verified. 1 of ")
    assert str(report) in Cell(report._repr_html_()).text
