"""Refreshes the output in the README and the tutorial, and draws the tutorial's pictures.

The tutorial's text quotes the numbers that this prints.
"""

import json
import shutil
from pathlib import Path
from typing import Any

import guides
import numpy as np
from matplotlib.figure import Figure

import thesis_repro
from thesis_repro.bounds import holdout_bound
from thesis_repro.summary.canvas import panels
from thesis_repro.summary.style import BLUE, GREY, VERMILION

PICTURES = guides.ROOT / "docs" / "pictures"
SETS, SIZE = 100, 500


def luck(is_wrong: np.ndarray) -> Figure:
    """The test images stand for the whole world, so the true error is known."""
    errors = np.random.default_rng(0).choice(is_wrong, (SETS, SIZE)).sum(axis=1)
    bounds = 100 * np.array([holdout_bound(count, n=SIZE, delta=0.05) for count in errors])
    seen, truth, places = 100 * errors / SIZE, 100 * is_wrong.mean(), np.arange(1, SETS + 1)
    print(f"Of {SETS} sets, {sum(seen < truth)} flatter it, and {sum(bounds < truth)} bounds fail.")
    figure, (axes,) = panels(1, size=(8, 3))
    axes.vlines(places, seen, bounds, "#DDDDDD")
    axes.plot(places, seen, ".", color=GREY, label="Observed error")
    for chosen, colour, label in (
        (bounds >= truth, BLUE, "A bound that holds"),
        (bounds < truth, VERMILION, "A bound that fails"),
    ):
        axes.plot(places[chosen], bounds[chosen], "v", ms=5, color=colour, label=label)
    axes.axhline(truth, color="black", lw=1, label="True error")
    axes.set(xlabel=f"Test sets of {SIZE} images", ylabel="Error, %", ylim=(0, None))
    figure.legend(loc="outside lower center", ncols=4, frameon=False)
    return figure


def limits(model: Any, x: np.ndarray, y: np.ndarray, bound: float) -> Figure:
    def error(images: np.ndarray, rows: Any = slice(None)) -> float:
        return 100 * float(np.mean(np.argmax(model(images[rows]), axis=1) != y[rows]))

    worst = max(range(10), key=lambda digit: error(x, y == digit))
    errors = {
        "Images like the test set's": error(x),
        f"Only its {worst}s": error(x, y == worst),
        "Moved right by 1 pixel": error(np.roll(x, 1, axis=2)),
        "Moved right by 2 pixels": error(np.roll(x, 2, axis=2)),
    }
    print(errors)
    figure, (axes,) = panels(1, size=(7, 1.9))
    bars = axes.barh([*errors], [*errors.values()], 0.6, color=[BLUE, *[VERMILION] * 3])
    for row, bar in enumerate(bars):
        place = max(bar.get_width(), 100 * bound) + 0.2
        axes.text(place, row, f"{bar.get_width():.1f}", va="center")
    axes.axvline(100 * bound, color="black", lw=1, label="The certified bound")
    axes.set(xlabel="Error, %", ylim=(3.6, -0.6))
    axes.legend(frameon=False, loc="upper right")
    return figure


def main() -> None:
    with guides.in_empty_folder():
        names = guides.refresh(["README.md", "docs/tutorial.md"])
        shutil.copy("certified/risk_complexity.png", PICTURES / "summary.png")
        ledgers = json.loads(Path("certified/certificate.json").read_text("utf-8"))["certificates"]
        print(f"init: {ledgers[1]['bound']:.3%}")
    model, (x, y) = names["model"], names["test_set"]
    luck(np.argmax(model(x), axis=1) != y).savefig(PICTURES / "luck.png", dpi=130)
    bound = names["result"].certificates[0].bound
    limits(model, x, y, bound).savefig(PICTURES / "limits.png", dpi=130)
    for title, result in (
        ("unlabelled", thesis_repro.certify(model, names["x"], names["y"], unlabelled=x)),
        ("train", thesis_repro.train(model, names["x"], names["y"])),
    ):
        print(f"{title}: {result.certificates[0].bound:.3%}")


if __name__ == "__main__":
    main()
