"""The steps of `risk_complexity`: those of `certify` as far as its checks, and then the curves."""

import dataclasses
from collections.abc import Sequence

import tensorflow as tf

from thesis_repro.bounds import choices
from thesis_repro.bounds.ledger import Ledger
from thesis_repro.bounds.unions import PRIVATE_RUN_PARTS
from thesis_repro.certification import assumptions
from thesis_repro.certification.checks.objections import WORDS
from thesis_repro.certification.curves.figure import Figure
from thesis_repro.certification.curves.methods import POSTERIOR_METHODS
from thesis_repro.certification.curves.own_model import OwnModel
from thesis_repro.certification.curves.points import point
from thesis_repro.certification.curves.posteriors import PosteriorCurves
from thesis_repro.certification.curves.private import private_points
from thesis_repro.certification.curves.spectral import spectral_point
from thesis_repro.certification.delta_plan import PlannedClaim
from thesis_repro.certification.pac_bayes.pipeline import Prior
from thesis_repro.certification.request import Request
from thesis_repro.certification.result_details import versions
from thesis_repro.certification.with_training_data import ModelsAndData, TrainingDataCall
from thesis_repro.errors import Uncertifiable, UserError, first_line
from thesis_repro.metrics.evaluation import Scored
from thesis_repro.networks.graph.frozen_part import MAX_FEATURE_VALUES
from thesis_repro.progress import track
from thesis_repro.store.files import Document
from thesis_repro.summary.curves.panel import HOLDOUT, Point

_PRIVATE = PlannedClaim("the networks of DP-SGD", PRIVATE_RUN_PARTS)
_MARGIN = PlannedClaim("the model, by its margins")


def figure_of(
    given: ModelsAndData, request: Request, methods: Sequence[str], input_norm: float | None
) -> Figure:
    """Return the figure with a curve for each of the methods that can cover the model."""
    call = _CurvesCall(given, request, methods, input_norm)
    call.read_samples()
    call.check_fresh_data()
    call.bound_model_on_test_set()
    call.check_training_data()
    call.draw_curves()
    return call.figure()


class _CurvesCall(TrainingDataCall):
    """This call reads and checks as `certify` does, and proves a curve for each method."""

    def __init__(
        self,
        given: ModelsAndData,
        request: Request,
        methods: Sequence[str],
        input_norm: float | None,
    ) -> None:
        """Split delta among the posteriors, the private networks, the margins and the test set."""
        claims = [_PRIVATE] if "dp_sgd" in methods else []
        if input_norm is not None:
            claims.append(_MARGIN)
        super().__init__(given, request, claims)
        self._methods, self._input_norm = methods, input_norm
        self._posteriors: PosteriorCurves | None = None
        self._points: dict[str, list[Point]] = {}
        self._left_out: dict[str, str] = {}

    def draw_curves(self) -> None:
        """Compute each method's points, or note why it has none."""
        try:
            if self._refusals:
                raise self._refusals[0]
            prior = self._prior("init")
        except Uncertifiable as error:
            if not self._certificates:
                raise
            self._left_out = dict.fromkeys(self._methods, str(error))
            if not self._refusals:
                self._notes.append(f"There is no bound from the training data. {error}")
            return
        asked = [method for method in self._methods if method in POSTERIOR_METHODS]
        self._posteriors = PosteriorCurves(prior, asked, self._plan.seed, self._intake.reading)
        network, examples = prior.network, prior.sample.examples
        if network.frozen and len(examples) * network.feature_size <= MAX_FEATURE_VALUES:
            network.keep_features(examples)  # or every method would run the frozen layers again
        for method in track(self._methods, "methods"):
            try:
                self._points[method] = self._points_of(method, self._posteriors)
            except UserError as error:
                self._left_out[method] = str(error)
            except tf.errors.OpError as error:
                self._left_out[method] = f"TensorFlow cannot run it: {first_line(error)}"
        self._posteriors.drop_search()
        network.drop_features()

    def figure(self) -> Figure:
        """Add the validation star, and gather all in a figure."""
        points = self._points | self._star()
        notes, details = self.notes_and_details()
        document: Document = {
            "id": "curves",
            "risk_complexity": {
                "delta": self._plan.delta,
                "methods": list(self._methods),
                "holdout": self._given.holdout is not None,
                "input_norm": self._input_norm,
                "left_out": self._left_out,
                "conditions": self._conditions(),
            },
            "series": [{"method": method, "points": each} for method, each in points.items()],
            "warnings": list(dict.fromkeys(self._caveats + notes)),
            "versions": versions(with_keras=True),
            **details,
            **self._model.loss.as_inputs(),
        }
        del document["screened"]
        held_out = self._samples["model"].examples if "model" in self._samples else None
        return Figure(OwnModel(document, self._model, self._examples, held_out, self._posteriors))

    def _conditions(self) -> list[str]:
        """Return what the bounds rest on in this call alone: caveats, and the user's own words."""
        stated = [WORDS[word] for word in self._plan.assumed]
        if self._request.repeats:
            stated.append(assumptions.REPEATS[self._request.repeats])
        return list(dict.fromkeys(self._caveats + stated))

    def _points_of(self, method: str, posteriors: PosteriorCurves) -> list[Point]:
        prior = posteriors.prior
        if method == "dp_sgd":
            return private_points(prior, self._private_ledger(prior), self._plan.seed)
        if method == "spectral":
            return [
                spectral_point(
                    self._model, prior.sample, self._margin_ledger(prior), self._input_norm
                )
            ]
        return posteriors.of_method(method)

    def _private_ledger(self, prior: Prior) -> Ledger:
        """Return the private runs' ledger. They start at the prior, so they assume what it does."""
        ledger = self._plan.ledger(_PRIVATE, prior.sample, self._model.loss)
        ledger = dataclasses.replace(
            ledger, assumptions=prior.ledger.assumptions, hashes=prior.ledger.hashes
        )
        # The frozen layers were found by looking at the trained model, and they shape the runs.
        unions = choices.frozen_unions(prior.network.frozen, len(self._model.graph.weighted))
        return ledger.adding(*(dataclasses.replace(u, paid_by=PRIVATE_RUN_PARTS) for u in unions))

    def _margin_ledger(self, prior: Prior) -> Ledger | None:
        """Return the margin bound's ledger, or None if no share of delta was set aside for it."""
        if self._input_norm is None:
            return None
        return self._plan.ledger(_MARGIN, prior.sample, self._model.loss).adding(
            hashes={"model": self._model.digest},
            assumptions=[assumptions.FIXED_DESIGN],
            covers="model",
        )

    def _star(self) -> dict[str, list[Point]]:
        """Return the hold-out bound's point, with the training risk above which it is drawn."""
        if not self._certificates:
            return {}
        (certificate,) = self._certificates
        model, examples, risk = self._model, self._examples, certificate.empirical_risk
        training_risk = Scored.of(model.scorer(examples), model.loss, examples).mean(examples)
        return {HOLDOUT: [point(risk, risk, certificate, training_risk=training_risk)]}
