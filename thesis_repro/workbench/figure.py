"""This module opens one of the thesis's Risk-Complexity figures to further series."""

import copy
import functools
import os
from collections.abc import Iterable
from pathlib import Path

import keras
import numpy as np

from thesis_repro.bounds import choices
from thesis_repro.bounds.certificate import Certificate
from thesis_repro.bounds.published import published_pac_bayes
from thesis_repro.cli.flags import parse
from thesis_repro.errors import UserError
from thesis_repro.gibbs.posterior import Gaussian as CheckedGaussian
from thesis_repro.gibbs.posterior import kl_divergence, layerwise
from thesis_repro.lab import series
from thesis_repro.lab.networks import TrainedNetwork, trained_network
from thesis_repro.lab.problems import Selection, load_problem
from thesis_repro.lab.results import Result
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


def load_figure(id: str = "fig1", **flags: object) -> "Figure":
    """Open one of the thesis's Risk-Complexity figures, to set your own posteriors beside its.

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
    drawing = "reporting.risk_complexity:draw"
    known = {entry.id: entry for entry in catalogue.ENTRIES if entry.drawing == drawing}
    if id not in known:
        raise UserError(f"{id!r} is no Risk-Complexity figure. Use one of: {', '.join(known)}.")
    unused = [name for name in flags if name not in _USED_FLAGS]
    if unused:
        raise UserError(
            f"load_figure has no use for {', '.join(map(repr, unused))}. It opens the thesis's own "
            "network, and takes only data_dir, cache_dir, seed, quick, flagfile and the "
            "experiments' settings. For a model of your own, call thesis_repro.certify."
        )
    options = parse([_as_flag(name, value) for name, value in flags.items()])
    job = Job(known[id], options.seed, options.sections, options.cache_dir, options.data_dir)
    chosen = job.workspace().settings(Selection).datasets
    name, *others = ["mnist10"] if job.entry.needs == MNIST else chosen
    if others or ("datasets" in flags and chosen != (name,)):
        raise UserError(f'Open {id} on one problem that it has, such as datasets="{name}".')
    return Figure(job, name)


def _as_flag(name: str, value: object) -> str:
    """Return a keyword argument as it would be written on the command line."""
    if isinstance(value, list | tuple):
        value = ",".join(map(str, value))
    return f"--{name}={value}"


class Figure:
    """A figure holds a network, its data and its points. `load_figure` makes one.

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
        """Return the `x, y` of training and of the bounds, with flat pixels from 0 to 1."""
        return self._problem.x.copy(), self._problem.y.copy()

    @property
    def test_data(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the `x, y` on which the validation star is measured."""
        return self._problem.x_test.copy(), self._problem.y_test.copy()

    @property
    def weights(self) -> list[np.ndarray]:
        """Return the trained network."""
        return copy.deepcopy(self._network.weights)

    @property
    def initial_weights(self) -> list[np.ndarray]:
        """Return the network before training, which is the prior's mean."""
        return copy.deepcopy(self._network.initial)

    @property
    def model(self) -> keras.Model:
        """Return the trained network as a Keras model, which gives logits."""
        return mlp.build_model(self.weights)

    @property
    def points(self) -> dict[str, list[series.Point]]:
        """Return each series by its method, as the figure's JSON has it. Yours are `own:<name>`."""
        return {each["method"]: copy.deepcopy(each["points"]) for each in self._series}

    def add(self, name: str, posteriors: Gaussian | Iterable[Gaussian]) -> list[Certificate]:
        """Estimate and certify your posteriors, and add them to the figure as one series.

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
        """Draw the figure with your series, and write its ledgers for `thesis-repro verify`.

        Args:
            folder: It gets `<id>.own.png`, `.pdf` and `.json`.

        Returns:
            The path of the PNG.
        """
        out = Path(folder).expanduser()
        require_writable(out, "`folder`")
        id = f"{self._job.entry.id}.own"
        settings = self._result["settings"] | self._space.used_settings
        result = self._result | {"id": id, "settings": settings, "series": self._series}
        save_picture(risk_complexity.draw, result, out, why_not_current(result))
        write_json(out / f"{id}.json", result)
        return out / f"{id}.png"

    def _point(
        self, posterior: CheckedGaussian, variances: list[float], count: int
    ) -> series.Point:
        """Estimate and certify one of `count` posteriors, whose prior has these variances."""
        problem = self._problem
        kl = kl_divergence(posterior, layerwise(self._network.initial, variances))
        arrays = list(posterior.mean)
        for covariance in posterior.covariances:
            for array in (covariance.variances, covariance.input_basis, covariance.output_basis):
                arrays.append(np.zeros(0) if array is None else array)
        digest = digest_arrays(arrays)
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
    def _result(self) -> Result:
        return reproduce.compute(self._job.entry, self._job.workspace())
