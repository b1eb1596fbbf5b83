"""This module draws and tabulates `talk.predict`, `talk.half` and `talk.descent`."""

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from thesis_repro.lab.results import Point, Result
from thesis_repro.reporting.labels import TALK_METHODS
from thesis_repro.summary.canvas import panels
from thesis_repro.summary.style import BLACK, BLUE, GREEN, GREY, ORANGE, VERMILION
from thesis_repro.summary.tables import Table, number, percent, percent_up

_RUNS = {
    "full": "All the examples",
    "coupled": "Prefix of {fraction:.0%}, coupled",
    "reordered": "Prefix of {fraction:.0%}, in another order",
}
_MOVES = {"none": "None", "adam": "Adam's, as in talk.direct", "steepest": "Steepest"}


def draw_paths(result: Result) -> Figure:
    """Return the runs' paths through weight space, and their distances from the full run's end."""
    figure, (left, right) = panels(2, size=(4.8, 3.7), extra=0.6)
    fractions = sorted({path["fraction"] for path in result["paths"]})
    colours = (VERMILION, BLUE, GREEN, ORANGE)
    for path in result["paths"]:
        colour = colours[fractions.index(path["fraction"]) % len(colours)]
        if path["kind"] == "full":
            colour = BLACK
        line = ":" if path["kind"] == "reordered" else "-"
        points = path["points"]
        nearest = _nearest(path)
        label = _RUNS[path["kind"]].format(**path)
        for axes, x, y in ((left, "along", "across"), (right, "step", "distance")):
            axes.plot([p[x] for p in points], [p[y] for p in points], line, color=colour)
            axes.plot(nearest[x], nearest[y], "o", color=colour, ms=4, clip_on=False)
        left.lines[-2].set_label(label)
    left.annotate("initial weights", (0, 0), xytext=(8, 4), textcoords="offset points")
    left.annotate("SGD's weights", (1, 0), xytext=(-8, 4), textcoords="offset points", ha="right")
    left.set(title="The paths, with each one's nearest point", ylim=(0, None))
    left.set(xlabel="Along the line to SGD's weights", ylabel="Distance from that line")
    right.set(title="How well each run predicts SGD", xlabel="Step", ylim=(0, None))
    right.set_ylabel("Distance from SGD's weights")
    figure.legend(loc="outside lower center", ncols=3)
    return figure


def paths_table(result: Result) -> Table:
    """Return how near each run on a prefix comes to the weights of the run on all the examples."""
    rows = []
    for path in result["paths"]:
        if path["kind"] != "full":
            nearest = _nearest(path)
            distance = nearest["distance"]
            cells = number(nearest["step"]), number(distance, ".3f"), percent(distance**2)
            rows.append([_RUNS[path["kind"]].format(**path), *cells])
    return Table(
        ["Run", "Nearest step", "Distance", "Squared distance %"],
        rows,
        "The unit is the distance from the initial weights to SGD's. The KL between the means is "
        "proportional to the last column.",
    )


def draw_half(result: Result) -> Figure:
    """Return the certified bounds and the KL against the prefix, with and without ghosts."""
    figure, (left, right) = panels(2, size=(4.6, 3.7), extra=0.8)
    points = {series["method"]: series["points"] for series in result["series"]}
    kinds = ("coupled", "prefix_holdout", BLUE), ("coupled_ghost", "ghost_holdout", VERMILION)
    for method, holdout, colour in kinds:
        for name, line in ((method, "o-"), (holdout, "*:")):
            fractions = [point["fraction"] for point in points[name]]
            bounds = [point["certificate"]["bound"] for point in points[name]]
            left.plot(fractions, bounds, line, color=colour, label=TALK_METHODS[name])
        fractions = [point["fraction"] for point in points[method]]
        right.plot(fractions, [p["kl"] / p["n"] for p in points[method]], "o-", color=colour)
    error = points["coupled"][0]["test_error"]
    left.axhline(error, color=GREY, lw=0.8, label="Test error of the posterior's mean")
    left.set(title=f"LeNet on {result['size']:,} MNIST examples", ylabel="Certified bound")
    left.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    right.set(title="What the prior leaves to pay for", ylabel="KL / examples outside the prefix")
    for axes in (left, right):
        axes.set(xlabel="Prefix fraction", ylim=(0, None))
    figure.legend(loc="outside lower center", ncols=3)
    return figure


def half_table(result: Result) -> Table:
    """Return every cell's bounds, with the hold-out bound on its prior's own network."""
    points = {series["method"]: series["points"] for series in result["series"]}
    rows = []
    for method, holdout in (("coupled", "prefix_holdout"), ("coupled_ghost", "ghost_holdout")):
        held_out = {p["fraction"]: percent_up(p["certificate"]["bound"]) for p in points[holdout]}
        for point in points[method]:
            rows.append(
                [
                    TALK_METHODS[method],
                    number(point["fraction"], "g"),
                    percent(point["empirical_risk"]),
                    number(point["kl"], ",.0f"),
                    percent(point["published_bound"]),
                    percent_up(point["certificate"]["bound"]),
                    held_out.get(point["fraction"], ""),
                ]
            )
    return Table(
        ["Method", "Prefix", "Risk %", "KL", "Unproved %", "Certified %", "Prior's hold-out %"],
        rows,
        "The unproved value has no Monte Carlo or union terms. Each method's certificates together "
        f"fail with probability at most {result['settings']['delta']}, and so do its hold-out "
        "bounds, which are for another classifier.",
    )


def moves_table(result: Result) -> Table:
    """Return the risk and the unproved bound after each move from the prior."""
    rows = [
        [
            number(row["prior_variance"], ".1e"),
            _MOVES[row["move"]],
            number(row["kl"], ".1f"),
            percent(row["risk"], 2),
            percent(row["published_bound"], 2),
        ]
        for row in result["rows"]
    ]
    return Table(
        ["Prior variance", "Move", "KL", "Risk %", "Unproved bound %"],
        rows,
        f"The MNIST MLP on the {result['n']:,} examples outside its prefix. Every row has the same "
        "noise. None is a certificate.",
    )


def _nearest(path: Result) -> Point:
    """Return the point of a path that is nearest to the full run's end."""
    return min(path["points"], key=lambda point: point["distance"])
