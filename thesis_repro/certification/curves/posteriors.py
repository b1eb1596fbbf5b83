"""Fit and certify the curves whose points are Gaussian posteriors: those of chapter 2, and yours.

PAC-Bayes holds for all the posteriors of a prior at once, so they are one claim. Each estimate of
a risk can fail by itself, so the curves divide that claim's Monte Carlo share.
"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from thesis_repro.bounds import choices
from thesis_repro.bounds.certificate import Certificate
from thesis_repro.bounds.published import published_pac_bayes
from thesis_repro.bounds.unions import Union
from thesis_repro.certification.curves.gaussian import CheckedPosterior
from thesis_repro.certification.curves.points import point
from thesis_repro.certification.pac_bayes import fitters, pipeline
from thesis_repro.data.input_format import InputFormat
from thesis_repro.gibbs.families import FAMILIES
from thesis_repro.gibbs.fronts import FrontSearch
from thesis_repro.gibbs.keras_engine import default_plan
from thesis_repro.gibbs.posterior import Gaussian
from thesis_repro.gibbs.search import Target
from thesis_repro.store.hashing import random_stream
from thesis_repro.summary.curves.panel import Point

# VI's prior variances, in steps from the best diagonal posterior's, each with
# its beta of (2.3). The thesis's front runs from a large beta at small variances to a small one.
_VI_GRID = ((-4, 1.0), (-2, 1.0), (-1, 0.2), (1, 0.2), (3, 0.2))
_MOST_WEIGHTS_TOGETHER = 2_000_000  # all the closed forms' posteriors are then in memory at once


class _Proposal(NamedTuple):
    """A proposal is a posterior that is yet to be estimated, with what its point says about it."""

    gaussian: Gaussian
    prior_variances: list[float]
    details: dict[str, float]


class PosteriorCurves:
    """This makes the curves of posteriors under one prior.

    Args:
        prior: The prior, whose ledger has the share of delta of all its posteriors.
        methods: The posteriors' methods in the call. One more share is kept for added series.
        seed: The call's seed.
        reading: How the user's data was read.
    """

    def __init__(
        self, prior: pipeline.Prior, methods: Sequence[str], seed: int, reading: InputFormat
    ) -> None:
        self.prior = prior
        self._seed = seed
        self._reading = reading
        self._union = Union("method, or a series added later", len(methods) + 1, ("monte_carlo",))
        self._methods = methods
        self._search: FrontSearch | None = None
        self._points: dict[str, list[Point]] = {}

    def of_method(self, method: str) -> list[Point]:
        """Return the points of one of the thesis's methods, or raise `Uncertifiable`."""
        if method not in self._points:
            rng = random_stream(self._seed, "estimate", method)
            curves = {each: self._proposals(each) for each in self._estimated_with(method)}
            self._points |= self._certified(curves, rng)
        return self._points[method]

    def of_user(self, posteriors: Sequence[CheckedPosterior], number: int) -> list[Point]:
        """Return the points of the k-th series that the user adds. It pays k (k + 1) as well."""
        proposals = [_Proposal(each.gaussian, each.prior_variances, {}) for each in posteriors]
        # The hashes name the noise, so no posterior can be fitted to the noise of its own estimate.
        rng = random_stream(self._seed, "estimate", number, *(each.digest for each in posteriors))
        turn = Union(f"added series, number {number}", number * (number + 1), ("monte_carlo",))
        return self._certified({"own": proposals}, rng, turn)["own"]

    def drop_search(self) -> None:
        """Free the curvature and the examples that the search has kept."""
        self._search = None

    def _searched(self) -> FrontSearch:
        if self._search is None:
            prior = self.prior
            target = Target(prior.network, prior.network.mean, prior.mean, prior.examples_to_fit())
            self._search = FrontSearch(target, prior.ledger.delta, self._seed)
        return self._search

    def _estimated_with(self, method: str) -> list[str]:
        """Return the methods that share this one's pass over the data, which saves much time."""
        weights = sum(matrix.size for matrix in self.prior.mean)
        if method not in FAMILIES or weights > _MOST_WEIGHTS_TOGETHER:
            return [method]
        others = [each for each in self._methods if each in FAMILIES and each not in self._points]
        return [each for each in others if each == method or self._searched().has_family(each)]

    def _proposals(self, method: str) -> list[_Proposal]:
        if method == "vi":
            return self._variational()
        if method == "learnt":
            return self._learnt()
        return self._closed_form(method)

    def _closed_form(self, family: str) -> list[_Proposal]:
        proposals = []
        for trial in self._searched().front(family):
            details = {} if family == "isotropic" else {"kl_weight": trial.kl_weight}
            proposals.append(_Proposal(trial.posterior(), trial.variances, details))
        return proposals

    def _variational(self) -> list[_Proposal]:
        # TF-Probability takes seconds to import.
        from thesis_repro.gibbs.mean_field import fit_variances

        network, examples = self.prior.network, self.prior.examples_to_fit()
        proposals = []
        centre = self._searched().best("diagonal").position.variance_steps[0]
        for offset, beta in _VI_GRID:
            if 0 <= centre + offset < len(choices.PRIOR_VARIANCES):
                variance = choices.PRIOR_VARIANCES[centre + offset]
                rng = random_stream(self._seed, "variational", offset)
                fit = fit_variances(network, examples, prior_variance=variance, beta=beta, rng=rng)
                proposals.append(_Proposal(fit, [variance] * len(network.mean), {"beta": beta}))
        return proposals

    def _learnt(self) -> list[_Proposal]:
        descent = fitters.cold_descent(self.prior.network, self.prior.sample.n, None, None)
        (fit,) = fitters.AdamDescent(descent, random_stream(self._seed, "fit"))(self.prior)
        return [_Proposal(fit.gaussian, fit.prior_variances, {})]

    def _certified(
        self, curves: Mapping[str, Sequence[_Proposal]], rng: np.random.Generator, *more: Union
    ) -> dict[str, list[Point]]:
        """Estimate each proposal's risk with fresh noise, and return the points of each curve."""
        prior, fits = self.prior, []
        for family, proposals in curves.items():
            for gaussian, variances, _ in proposals:
                # Every method prices its variances alike, or they could not share the sample.
                unions = [*choices.variance_unions(variances), self._union, *more]
                unions.append(choices.estimates_union(len(proposals)))
                fits.append(pipeline.Fit(family, gaussian, variances, unions))
        sampling = default_plan(prior.network, prior.sample.n)
        if curves.keys() <= FAMILIES.keys():
            # These curves have many points, and take little but the time of their estimates.
            sampling = sampling._replace(passes=math.ceil(sampling.passes / 3))
        candidates = pipeline.certified_posteriors(
            prior, fits, sampling, rng, self._reading, pay_for_estimates=False
        )
        certificates = (candidate.posterior.certificate for candidate in candidates)
        return {
            family: [_point_of(proposal, next(certificates)) for proposal in proposals]
            for family, proposals in curves.items()
        }


def _point_of(proposal: _Proposal, certificate: Certificate) -> Point:
    """Return a posterior's point, with the value that the thesis would print."""
    risk, kl = certificate.empirical_risk, certificate.kl
    details = {"kl": kl, **proposal.details}
    if len(set(proposal.prior_variances)) == 1:
        details["prior_variance"] = proposal.prior_variances[0]
    return point(risk, published_pac_bayes(risk, kl=kl, n=certificate.n), certificate, **details)
