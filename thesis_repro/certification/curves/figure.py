"""This module has the Risk-Complexity figure, to which series can be added, and its overlays."""

import abc
import base64
import copy
import dataclasses
import html
import io
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

import keras
import matplotlib.figure
import numpy as np

from thesis_repro.bounds.certificate import Certificate
from thesis_repro.certification.curves.gaussian import Gaussian, checked
from thesis_repro.certification.curves.subject import Split, Subject
from thesis_repro.certification.pac_bayes.posterior import Posterior
from thesis_repro.certification.saving.folder import replacing_files
from thesis_repro.errors import UserError, quoted
from thesis_repro.store.files import Document, require_writable, write_json, write_text
from thesis_repro.summary.canvas import picture_style, save_picture
from thesis_repro.summary.curves import plot, tables
from thesis_repro.summary.curves.panel import OWN, Panel, Point
from thesis_repro.wording import argument

_MOST_OVERLAID = len(plot.LINE_STYLES)


class _Shown(abc.ABC):
    """Whatever has curves prints as a table, shows in Jupyter, and saves the same five files."""

    @abc.abstractmethod
    def to_dict(self) -> Document:
        """Return the figure as its JSON file holds it."""

    @abc.abstractmethod
    def _panels(self) -> list[Panel]:
        """Return the curves of each model."""

    @abc.abstractmethod
    def _draw(self, document: Document) -> matplotlib.figure.Figure:
        """Return the picture."""

    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Write the picture, the tables and the ledgers, in place of any earlier ones.

        The files are `curves.png`, `.pdf`, `.csv`, `.tex` and `.json`. An overlay's are named
        `overlay`, and those of the thesis's figures `<id>.own`. The CSV has every point, the LaTeX
        table has the best of each curve, and `thesis-repro verify` checks the JSON.

        Args:
            folder: It is made if need be. Other files in it are left alone.

        Returns:
            The path of the PNG.
        """
        out = Path(folder).expanduser()
        require_writable(out, argument("out"))
        document, panels = self.to_dict(), self._panels()
        name = document["id"]
        with replacing_files(out, ledger=f"{name}.json") as draft:
            write_json(draft / f"{name}.json", document)
            save_picture(self._draw, document, draft, None)
            write_text(draft / f"{name}.csv", tables.every_point(panels).csv())
            write_text(draft / f"{name}.tex", tables.best_points(panels).latex())
        return out / f"{name}.png"

    def __str__(self) -> str:
        return tables.summary(self._panels())

    def _repr_png_(self) -> bytes:
        """Return the picture, for Jupyter."""
        stream = io.BytesIO()
        with picture_style():
            self._draw(self.to_dict()).savefig(stream, format="png", dpi=110)
        return stream.getvalue()

    def _repr_html_(self) -> str:
        """Return the picture with the summary below it, for Jupyter."""
        picture = base64.b64encode(self._repr_png_()).decode()
        # Jupyter would take text between two dollars for mathematics.
        return (
            '<div class="tex2jax_ignore mathjax_ignore">'
            f'<img alt="The Risk-Complexity plot" src="data:image/png;base64,{picture}">'
            f'<pre style="font-family: monospace">{html.escape(str(self))}</pre></div>'
        )


class Figure(_Shown):
    """A figure holds a network, its data and its curves. `print` gives each curve's best point.

    `risk_complexity` makes one for your model, and `load_figure` for the thesis's.

    A network is a list with a matrix for each layer that takes noise, in the model's order. A Dense
    layer or a convolution has a column for each unit or filter, and any bias as its last row. A
    normalising layer has a row of scales and a row of shifts. Any other has one long column.
    """

    def __init__(self, subject: Subject) -> None:
        self._subject = subject
        self._added: dict[str, Document] = {}
        self._notes: list[str] = []

    @property
    def data(self) -> Split:
        """This is the `x, y` of training and of the bounds, as `model` takes them."""
        return self._subject.data(held_out=False)

    @property
    def test_data(self) -> Split:
        """This is the `x, y` on which the validation star is measured."""
        return self._subject.data(held_out=True)

    @property
    def weights(self) -> list[np.ndarray]:
        """This is the trained network."""
        return copy.deepcopy(self._subject.weights(initial=False))

    @property
    def initial_weights(self) -> list[np.ndarray]:
        """This is the network before training, which is the prior's mean."""
        return copy.deepcopy(self._subject.weights(initial=True))

    @property
    def model(self) -> keras.Model:
        """This is a copy of the trained network as a Keras model. The thesis's gives logits."""
        return self._subject.model()

    @property
    def points(self) -> dict[str, list[Point]]:
        """This has each series by its method, as the figure's JSON does. Yours are `own:<name>`.

        A point has its `empirical_risk`, its unproved `published_bound`, and its `certificate` as a
        dictionary, or None where nothing is proved.
        """
        return {series["method"]: series["points"] for series in self.to_dict()["series"]}

    @property
    def certificates(self) -> list[Certificate]:
        """These are the certificates of all the points, from the lowest bound.

        On your own model they hold together. On the thesis's figures only those of one series do.
        """
        points = [point for series in self.points.values() for point in series]
        found = [Certificate.from_dict(p["certificate"]) for p in points if p["certificate"]]
        return sorted(found, key=lambda certificate: certificate.bound)

    @property
    def left_out(self) -> dict[str, str]:
        """This has each method that cannot cover the model, with the reason."""
        return dict(self._panels()[0].left_out)

    @property
    def warnings(self) -> list[str]:
        """These are notes on what was put right or withheld, and on what no check can see."""
        return list(self._panels()[0].notes)

    def add(
        self, name: str, posteriors: Gaussian | Posterior | Iterable[Gaussian | Posterior]
    ) -> list[Certificate]:
        """Estimate and certify your posteriors, and add them to the figure as one series.

        Args:
            name: For the legend. A series of the same name is replaced.
            posteriors: One, or several to draw as a front. Each is a `Gaussian`, or the
                `posterior` of a result on the same architecture. Only its weights' distribution is
                taken: it is certified on this figure's network, with this figure's prior.

        Returns:
            A certificate for each, on its Gibbs classifier. On your own model they hold together
                with all the figure's others, however many series you add. On the thesis's figures
                each series has a `delta` of its own.

        Raises:
            ValueError: If a posterior does not fit the network.
        """
        given = list(posteriors) if isinstance(posteriors, Iterable) else [posteriors]
        if not (isinstance(name, str) and name.strip() and given):
            raise UserError("`add` needs a name for the series, and at least one posterior.")
        if not all(isinstance(each, Gaussian | Posterior) for each in given):
            raise UserError(
                "Each posterior must be a thesis_repro.Gaussian, or the `posterior` of a result."
            )
        trained = self._subject.weights(initial=False)
        series = self._subject.series(OWN + name, [checked(each, trained) for each in given])
        self._added[name] = series
        return [Certificate.from_dict(copy.deepcopy(p["certificate"])) for p in series["points"]]

    def overlay(self, *others: "Figure", names: Sequence[str] | None = None) -> "Overlay":
        """Return one picture with the curves of this figure and of others, as they are now.

        Args:
            *others: One to three more figures.
            names: What to call each model, beginning with this one. By default, their own names.

        Returns:
            The overlay, which prints, shows and saves as a figure does. Each figure keeps its own
                `delta`, so all of them hold together except with the sum of those.

        Raises:
            ValueError: If the figures bound different losses, or the names do not fit them.
        """
        figures = [self, *others]
        if not (others and all(isinstance(each, Figure) for each in others)):
            raise UserError("Give the figures to overlay, as in one.overlay(other).")
        if len(figures) > _MOST_OVERLAID:
            raise UserError(f"One picture has room for {_MOST_OVERLAID} models, and no more.")
        if names is None:
            names = [f"{place}: {each._subject.name}" for place, each in enumerate(figures, 1)]
        names = [names] if isinstance(names, str) else list(names)
        is_text = all(isinstance(name, str) and name.strip() for name in names)
        if not (is_text and len(set(names)) == len(names) == len(figures)):
            raise UserError(
                f"`names` must have {len(figures)} different names, one for each figure."
            )
        pairs = list(zip(names, figures, strict=True))
        panels = [dataclasses.replace(each._panels()[0], name=name) for name, each in pairs]
        if len({panel.loss for panel in panels}) > 1:
            raise UserError("These figures bound different losses, so they cannot share axes.")
        return Overlay({name: each.to_dict() for name, each in pairs}, panels)

    def note(self, notes: Iterable[str]) -> None:
        """Add sentences to the figure's `warnings`, such as a file's reader gave."""
        self._notes += notes

    def to_dict(self) -> Document:
        """Return the figure as its JSON file holds it."""
        document = self._subject.document(list(self._added.values()))
        if self._notes:
            document["warnings"] = list(dict.fromkeys(document.get("warnings", []) + self._notes))
        return copy.deepcopy(document)

    def __repr__(self) -> str:
        added = f", with {len(self._added)} series of your own" if self._added else ""
        return (
            f"<Risk-Complexity figure of {quoted(self._subject.name)}{added}; print it or save it>"
        )

    def _panels(self) -> list[Panel]:
        return [self._subject.panel(self.to_dict())]

    def _draw(self, document: Document) -> matplotlib.figure.Figure:
        return self._subject.draw(document)


class Overlay(_Shown):
    """An overlay has the curves of several figures in one picture. `Figure.overlay` makes one."""

    def __init__(self, documents: dict[str, Document], panels: list[Panel]) -> None:
        self._documents = documents
        self._shown = panels

    @property
    def points(self) -> dict[str, dict[str, list[Point]]]:
        """This has each figure's `points`, under the name of its model."""
        return {
            each["name"]: {series["method"]: series["points"] for series in each["series"]}
            for each in self.to_dict()["overlay"]
        }

    def to_dict(self) -> Document:
        """Return the overlay as its JSON file holds it."""
        figures = [{"name": name, **document} for name, document in self._documents.items()]
        notes = [f"{panel.name}: {note}" for panel in self._shown for note in panel.notes]
        return copy.deepcopy({"id": "overlay", "overlay": figures, "warnings": notes})

    def __repr__(self) -> str:
        return f"<Risk-Complexity overlay of {', '.join(map(quoted, self._documents))}>"

    def _panels(self) -> list[Panel]:
        return self._shown

    def _draw(self, document: Document) -> matplotlib.figure.Figure:
        return plot.draw(self._shown)
