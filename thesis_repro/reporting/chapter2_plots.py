"""This module draws Figure 2.3."""

from matplotlib.figure import Figure

from thesis_repro.lab.results import Result
from thesis_repro.reporting.labels import DATASETS
from thesis_repro.summary.canvas import panels
from thesis_repro.summary.style import BLUE, GREEN, ORANGE, SKY, VERMILION


def draw_loss_profiles(result: Result) -> Figure:
    """Return the loss along random directions, with the posteriors' radii shaded."""
    figure, axes = panels(len(result["profiles"]), size=(4.8, 3.5), extra=0.7)
    for panel, profile in zip(axes, result["profiles"], strict=True):
        offsets = profile["offsets"]
        for index, sphere in enumerate(profile["radii"]):
            radius, shade = sphere["radius"], 0.5 / 1.9**index
            label = f"Posterior's radius at deviation {sphere['deviation']:.2g}"
            panel.axvspan(-radius, radius, color=SKY, alpha=shade, lw=0, label=label)
        panel.set_prop_cycle(color=[BLUE, VERMILION, GREEN, ORANGE], ls=["-", "--", "-.", ":"])
        for index, losses in enumerate(profile["losses"], 1):
            panel.plot(offsets, losses, label=f"Direction {index}")
        panel.set(
            title=DATASETS[profile["dataset"]],
            xlim=(offsets[0], offsets[-1]),
            xlabel="Distance from the trained weights",
            ylabel="Cross-entropy on the training set",
        )
        panel.set_ylim(bottom=0)
    handles, _ = axes[0].get_legend_handles_labels()
    figure.legend(
        handles=handles, loc="outside lower center", ncols=len(axes) + 1, fontsize="small"
    )
    return figure
