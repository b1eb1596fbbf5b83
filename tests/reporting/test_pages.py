import base64
import csv
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib import image

from thesis_repro.reporting.outcomes import (
    ClaimVerdict,
    ReadingVerdict,
    ReportSection,
    StatementVerdict,
)
from thesis_repro.reporting.report import write_report
from thesis_repro.summary.tables import Table, percent_up

AWKWARD = '<b>50% | a_b, "c" & \\x'


def test_a_cell_stays_text_in_every_format():
    table = Table(["A", "B"], [[AWKWARD, "1"]])
    assert list(csv.reader(io.StringIO(table.csv()))) == [["A", "B"], [AWKWARD, "1"]]
    assert table.markdown().endswith(r'| \<b\>50% \| a\_b, "c" \& \\x | 1 |')
    expected = r'\textless{}b\textgreater{}50\% \textbar{} a\_b, "c" \& \textbackslash{}x & 1 \\'
    assert expected in table.latex()


def test_text_that_looks_like_a_number_is_printed_as_it_is():
    lines = Table(["", "B"], [["007", "1.50"], ["1e3", ""]]).text().splitlines()
    assert [line.split() for line in lines] == [["B"], ["007", "1.50"], ["1e3"]]
    assert Table(["A", "B"], []).text().split() == ["A", "B"]


@given(st.floats(0, 1))
def test_a_certified_bound_is_never_rounded_down(bound):
    assert bound - 1e-15 <= float(percent_up(bound)) / 100 <= bound + 0.001 + 1e-15


@pytest.mark.parametrize(("bound", "text"), [(0.20001, "20.1"), (0.25, "25.0"), (1.0, "100.0")])
def test_certified_bounds_as_text(bound, text):
    assert percent_up(bound) == text


def test_the_report_in_three_formats(tmp_path):
    image.imsave(picture := tmp_path / "fig1.png", [[0, 1]])
    reading = ReadingVerdict("fig1/a", "", 8.2, "5.2 to 11.2", 0.5, [0.5, None], "not_matched")
    claim = ClaimVerdict("fig1/a", AWKWARD, "number", "not_matched", [reading], "<i>a reason")
    section = ReportSection("fig1", "headline", "Title", [claim], picture=picture)
    write_report(tmp_path, [section], [StatementVerdict("ch1", AWKWARD, "holds", "So.", [])])
    (stored,) = json.loads((tmp_path / "report.json").read_text())["claims"]
    expected = {"id": "fig1/a", "claim": AWKWARD, "reported": 8.2, "reproduced": 0.5}
    assert stored.items() >= (expected | {"verdict": "not_matched"}).items()
    page, paper, claims = (
        (tmp_path / name).read_text(encoding="utf-8")
        for name in ("report.html", "report.md", "claims.md")
    )
    assert "<b>" not in page + paper + claims
    assert "&lt;i&gt;a reason" in page
    assert f'src="data:image/png;base64,{base64.b64encode(picture.read_bytes()).decode()}"' in page
    assert page.index("So.") < page.index("a reason")
    assert 'href="#gallery-fig1"' in page and 'id="gallery-fig1"' in page
    assert "http" not in page
    assert "| not matched | 0 | 1 |" in claims
    # Without a current result, the paper quotes no number and shows no picture.
    assert "`thesis-repro reproduce fig1`" in paper
    assert ".png" not in paper
