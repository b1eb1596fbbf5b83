"""This module opens one of the thesis's Risk-Complexity figures to further series."""

import functools
from collections.abc import Sequence

import keras
import matplotlib.figure

from thesis_repro.bounds import choices
from thesis_repro.bounds.certificate import Certificate
from thesis_repro.bounds.published import published_pac_bayes
from thesis_repro.certification.curves.figure import Figure
from thesis_repro.certification.curves.gaussian import CheckedPosterior
from thesis_repro.certification.curves.subject import Split, Subject
from thesis_repro.cli.flags import parse
from thesis_repro.errors import UserError
from thesis_repro.gibbs.posterior import kl_divergence, layerwise
from thesis_repro.lab import series
from thesis_repro.lab.networks import TrainedNetwork, trained_network
from thesis_repro.lab.problems import Selection, load_problem
from thesis_repro.lab.results import Result
from thesis_repro.networks import mlp
from thesis_repro.reporting import risk_complexity
from thesis_repro.reporting.labels import DATASETS, METHODS
from thesis_repro.runner import catalogue, reproduce
from thesis_repro.runner.jobs import Job
from thesis_repro.runner.needs import MNIST
from thesis_repro.runner.provenance import SECTIONS, why_not_current
from thesis_repro.store.files import Document
from thesis_repro.summary.canvas import with_warning
from thesis_repro.summary.curves.panel import HOLDOUT, STYLES, Panel, Point, curves_of

# The commands' other flags would be parsed too, and then change nothing.
_USED_FLAGS = {
    *("data_dir", "cache_dir", "seed", "quick", "flagfile"),
    *(name for section in SECTIONS for name in section().as_flags()),
}
_TRIED = (
    "This series was chosen before its risks were estimated. If you added k series and kept the "
    "best, divide delta by k."
)


def load_figure(id: str = "fig1", **flags: object) -> Figure:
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
        raise UserError(f"{id!r} is not a Risk-Complexity figure. Use one of: {', '.join(known)}.")
    unused = [name for name in flags if name not in _USED_FLAGS]
    if unused:
        raise UserError(
            f"load_figure has no use for {', '.join(map(repr, unused))}. It opens the thesis's own "
            "network, and takes only data_dir, cache_dir, seed, quick, flagfile and the "
            "experiments' settings. For a model of your own, call thesis_repro.risk_complexity."
        )
    options = parse([_as_flag(name, value) for name, value in flags.items()])
    job = Job(known[id], options.seed, options.sections, options.cache_dir, options.data_dir)
    chosen = job.workspace().settings(Selection).datasets
    name, *others = ["mnist10"] if job.entry.needs == MNIST else chosen
    if others or ("datasets" in flags and chosen != (name,)):
        raise UserError(f'Choose just one of the problems in {id}, such as datasets="{name}".')
    return Figure(_ThesisNetwork(job, name))


def _as_flag(name: str, value: object) -> str:
    """Return a keyword argument as it would be written on the command line."""
    if isinstance(value, list | tuple):
        value = ",".join(map(str, value))
    return f"--{name}={value}"


class _ThesisNetwork(Subject):
    """This is the subject of one of the thesis's figures. It computes nothing until it must."""

    def __init__(self, job: Job, dataset: str) -> None:
        self.name = f"{job.entry.id}, {DATASETS[dataset]}"
        self._job = job
        self._space = job.workspace()
        self._problem = load_problem(self._space, dataset)

    def data(self, *, held_out: bool) -> Split:
        """Return the examples, with flat pixels from 0 to 1."""
        problem = self._problem
        x, y = (problem.x_test, problem.y_test) if held_out else (problem.x, problem.y)
        return x.copy(), y.copy()

    def weights(self, *, initial: bool) -> mlp.Weights:
        """Return a matrix for each dense layer. The hidden layers have ReLUs."""
        return self._network.initial if initial else self._network.weights

    def model(self) -> keras.Model:
        """Return the trained network as a Keras model, which gives logits."""
        return mlp.build_model(self._network.weights)

    def series(self, method: str, posteriors: Sequence[CheckedPosterior]) -> Document:
        """Return the posteriors as a series which, like the thesis's, has all of delta."""
        points = [self._point(each, len(posteriors)) for each in posteriors]
        return series.series(self._problem, method, points)

    def document(self, added: Sequence[Document]) -> Document:
        """Return the content of `<id>.own.json`."""
        return self._result | {
            "id": f"{self._job.entry.id}.own",
            "settings": self._result["settings"] | self._space.used_settings,
            "series": [*self._result["series"], *added],
        }

    def panel(self, document: Document) -> Panel:
        """Return the figure's series, with the hold-out bound as one more."""
        dataset = document["datasets"][self._problem.name]
        error, certificate = dataset["test_error"], Certificate.from_dict(dataset["certificate"])
        star = series.point(error, error, certificate, training_risk=dataset["train_error"])
        all_series = [*document["series"], {"method": HOLDOUT, "points": [star]}]
        return Panel(
            name=self.name,
            curves=curves_of(all_series, METHODS | {HOLDOUT: STYLES[HOLDOUT]}),
            chance=1 - 1 / dataset["classes"],
            delta=document["settings"]["delta"],
            holds_together=False,
            notes=[*filter(None, [why_not_current(document)]), *document.get("warnings", [])],
        )

    def draw(self, document: Document) -> matplotlib.figure.Figure:
        """Return the picture as `reproduce` draws it."""
        return with_warning(risk_complexity.draw(document), why_not_current(document))

    def _point(self, given: CheckedPosterior, count: int) -> Point:
        """Estimate and certify one of `count` posteriors."""
        problem, digest = self._problem, given.digest
        posterior, variances = given
        kl = kl_divergence(posterior, layerwise(self._network.initial, variances))
        # Its hash names the noise, so no posterior can be fitted to the noise of its own estimate.
        (estimate,) = series.full_estimates(self._space, problem, [posterior], f"own {digest[:16]}")
        unions = *choices.variance_unions(variances), choices.estimates_union(count)
        ledger = series.ledger(self._space, problem, *unions).adding(
            hashes={"posterior": digest}, assumptions=[_TRIED], prior_variances=variances
        )
        published = published_pac_bayes(estimate.risk, kl=kl, n=len(problem.y))
        return series.point(estimate.risk, published, ledger.gibbs(estimate, kl), kl=kl)

    @functools.cached_property
    def _network(self) -> TrainedNetwork:
        return trained_network(self._space, self._problem)

    @functools.cached_property
    def _result(self) -> Result:
        return reproduce.compute(self._job.entry, self._job.workspace())
