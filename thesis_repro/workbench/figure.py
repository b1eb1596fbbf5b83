"""One of the thesis's Risk-Complexity figures, open to further series."""

import copy
import functools
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import keras
import numpy as np

from thesis_repro.bounds import choices
from thesis_repro.bounds.certificate import Certificate
from thesis_repro.cli.flags import parse
from thesis_repro.errors import UserError
from thesis_repro.gibbs.posterior import kl_divergence, layerwise
from thesis_repro.lab import series
from thesis_repro.lab.networks import TrainedNetwork, trained_network
from thesis_repro.lab.problems import Selection, load_problem
from thesis_repro.lab.published import published_pac_bayes
from thesis_repro.networks import mlp
from thesis_repro.reporting import risk_complexity
from thesis_repro.reporting.labels import OWN
from thesis_repro.runner import catalogue, reproduce
from thesis_repro.runner.jobs import Job
from thesis_repro.runner.needs import MNIST
from thesis_repro.runner.provenance import SECTIONS, why_not_current
from thesis_repro.store.files import require_writable, write_json
from thesis_repro.store.hashing import digest_arrays
from thesis_repro.summary.canvas import save_picture
from thesis_repro.workbench.gaussian import Gaussian, checked

# The commands' other flags would be parsed too, and then change nothing.
_USED_FLAGS = {
    *("data_dir", "cache_dir", "seed", "quick", "flagfile"),
    *(name for section in SECTIONS for name in section().as_flags()),
}
_TRIED = (
    "This series was chosen before its risks were estimated. If you added k series and kept the "
    "best, divide delta by k."
)


def load_figure(id: str = "fig1", **flags: Any) -> "Figure":
    """Opens one of the thesis's Risk-Complexity figures, to set your own posteriors beside its.

    The network and the points are computed when first needed, and share the cache of
    `thesis-repro reproduce`.

    Args:
        id: `fig1`, or another such figure, as `fig2.5` or `fig3.1`.
        **flags: `data_dir`, `cache_dir`, `seed`, `quick`, `flagfile`, and the experiments' settings
            that `reproduce --helpfull` lists, such as `delta=0.01`. A figure of several problems
            needs one of them, as `datasets="mnist5"`.

    Returns:
        The figure.

    Raises:
        ValueError: If there is no such figure, or a flag is wrong or is not one of those.
    """
    known = {e.id: e for e in catalogue.ENTRIES if e.drawing == "reporting.risk_complexity:draw"}
    if id not in known:
        raise UserError(f"{id!r} is no Risk-Complexity figure. Use one of: {', '.join(known)}.")
    if unused := [name for name in flags if name not in _USED_FLAGS]:
        raise UserError(
            f"load_figure has no use for {', '.join(map(repr, unused))}. It opens the thesis's own "
            "network, and takes only data_dir, cache_dir, seed, quick, flagfile and the "
            "experiments' settings. For a model of your own, call thesis_repro.certify."
        )
    lists = {k: ",".join(map(str, v)) for k, v in flags.items() if isinstance(v, list | tuple)}
    options = parse([f"--{name}={value}" for name, value in (flags | lists).items()])
    job = Job(known[id], options.seed, options.sections, options.cache_dir, options.data_dir)
    chosen = job.workspace().settings(Selection).datasets
    name, *others = ["mnist10"] if job.entry.needs == MNIST else chosen
    if others or ("datasets" in flags and chosen != (name,)):
        raise UserError(f'Open {id} on one problem that it has, such as datasets="{name}".')
    return Figure(job, name)


class Figure:
    """A figure's network, data and points. `load_figure` makes it.

    A network is a list with a matrix for each dense layer: a column for each unit, and the bias
    as its last row. The hidden layers have ReLUs.
    """

    def __init__(self, job: Job, dataset: str) -> None:
        self._job = job
        self._space = job.workspace()
        self._problem = load_problem(self._space, dataset)
        self._added: dict[str, series.Series] = {}

    @property
    def data(self) -> tuple[np.ndarray, np.ndarray]:
        """`x, y` that the network learnt from and the bounds are on; flat pixels from 0 to 1."""
        return self._problem.x.copy(), self._problem.y.copy()

    @property
    def test_data(self) -> tuple[np.ndarray, np.ndarray]:
        """`x, y` of the validation star."""
        return self._problem.x_test.copy(), self._problem.y_test.copy()

    @property
    def weights(self) -> list[np.ndarray]:
        """The trained network."""
        return copy.deepcopy(self._network.weights)

    @property
    def initial_weights(self) -> list[np.ndarray]:
        """The network before training, which is the prior's mean."""
        return copy.deepcopy(self._network.initial)

    @property
    def model(self) -> keras.Model:
        """The trained network as a Keras model, which gives logits."""
        return mlp.build_model(self.weights)

    @property
    def points(self) -> dict[str, list[dict[str, Any]]]:
        """Each series by its method, as the figure's JSON has it. Yours are `own:<name>`."""
        return {each["method"]: copy.deepcopy(each["points"]) for each in self._series}

    def add(self, name: str, posteriors: Gaussian | Iterable[Gaussian]) -> list[Certificate]:
        """Estimates and certifies your posteriors, and adds them to the figure as one series.

        Args:
            name: For the legend. A series of the same name is replaced.
            posteriors: One, or several to draw as a front.

        Returns:
            A certificate for each, on its Gibbs classifier. They hold together, except with
                probability `delta`, so you may quote the best.

        Raises:
            ValueError: If a posterior does not fit the network.
        """
        given = [posteriors] if isinstance(posteriors, Gaussian) else [*posteriors]
        if not (isinstance(name, str) and name.strip() and given):
            raise UserError("Give a name, and at least one posterior.")
        if not all(isinstance(each, Gaussian) for each in given):
            raise UserError("Each posterior must be a thesis_repro.Gaussian.")
        pairs = [checked(each, self._network.weights) for each in given]
        points = [self._point(*pair, len(pairs)) for pair in pairs]
        self._added[name] = series.series(self._problem, OWN + name, points)
        return [Certificate.from_dict(copy.deepcopy(each["certificate"])) for each in points]

    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Draws the figure with your series, and writes its ledgers for `thesis-repro verify`.

        Args:
            folder: It gets `<id>.own.png`, `.pdf` and `.json`.

        Returns:
            The path of the PNG.
        """
        require_writable(out := Path(folder).expanduser(), "The folder")
        id = f"{self._job.entry.id}.own"
        settings = self._result["settings"] | self._space.used_settings
        result = self._result | {"id": id, "settings": settings, "series": self._series}
        save_picture(risk_complexity.draw, result, out, why_not_current(result))
        write_json(out / f"{id}.json", result)
        return out / f"{id}.png"

    def _point(self, posterior: Any, variances: list[float], count: int) -> series.Point:
        problem = self._problem
        kl = kl_divergence(posterior, layerwise(self._network.initial, variances))
        parts = ((c.variances, c.input_basis, c.output_basis) for c in posterior.covariances)
        arrays = (np.zeros(0) if a is None else a for part in parts for a in part)
        digest = digest_arrays([*posterior.mean, *arrays])
        # Its hash names the noise, so no posterior can be fitted to the noise of its own estimate.
        (estimate,) = series.full_estimates(self._space, problem, [posterior], f"own {digest[:16]}")
        unions = *choices.variance_unions(variances), choices.estimates_union(count)
        ledger = series.ledger(self._space, problem, *unions).adding(
            hashes={"posterior": digest}, assumptions=[_TRIED], prior_variances=variances
        )
        published = published_pac_bayes(estimate.risk, kl=kl, n=len(problem.y))
        return series.point(estimate.risk, published, ledger.gibbs(estimate, kl), kl=kl)

    @property
    def _series(self) -> list[series.Series]:
        return [*self._result["series"], *self._added.values()]

    @functools.cached_property
    def _network(self) -> TrainedNetwork:
        return trained_network(self._space, self._problem)

    @functools.cached_property
    def _result(self) -> dict[str, Any]:
        return reproduce.compute(self._job.entry, self._job.workspace())
