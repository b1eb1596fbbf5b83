from thesis_repro.reporting import seed_ranges
from thesis_repro.summary.canvas import panels
from thesis_repro.summary.tables import Table, number


def test_ranges_follow_rows_by_name_and_numbers_by_value():
    header = ["Task", "Method", "KL"]
    rows = [["a", "x", number(1000.25, ",.0f")], ["a", "y", number(2.0)], ["b", "x", "none"]]
    first = Table(header, rows, "Unproved.")
    second = Table(header, [["a", "x", number(900)], ["b", "x", number(3)]])
    assert seed_ranges.ranges([first, second]).rows == [
        ["a", "x", "900 to 1,000"],
        ["a", "y", "2.0"],
        ["b", "x", "none or 3"],
    ]
    assert seed_ranges.ranges([first, second]).note.endswith("Unproved.")
    (axes,) = seed_ranges.strips([first, second]).axes
    assert list(axes.lines[0].get_xdata()) == [1000.25, 900]


def test_the_other_seeds_are_drawn_behind_the_first():
    def draw(result):
        figure, (axes,) = panels(1)
        axes.plot(result["values"])
        axes.axhline(0.5)
        return figure

    (axes,) = seed_ranges.overlay(draw, [{"values": [1, 2]}, {"values": [3, 4]}]).axes
    own, _, other = axes.lines
    assert list(other.get_ydata()) == [3, 4]
    assert other.get_zorder() < own.get_zorder()
    assert axes.get_ylim()[1] >= 4
