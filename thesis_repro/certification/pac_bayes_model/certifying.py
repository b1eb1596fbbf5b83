"""Certify the posterior of a `PacBayesModel`, by the steps and the checks of `certify`.

Nothing that training did is trusted. The posterior's centre is the model, the wrapped model is its
`init` or its `prior`, and the learnt variances take the place of the search for a posterior.
"""

import dataclasses
from typing import Any

import numpy as np

from thesis_repro.bounds import choices
from thesis_repro.certification import assumptions
from thesis_repro.certification.checks.objections import UNTRAINED_INIT, Objection, require_answered
from thesis_repro.certification.pac_bayes import pipeline
from thesis_repro.certification.pac_bayes_model.objectives import Objective
from thesis_repro.certification.pac_bayes_model.prior import WrappedPrior, round_statistics
from thesis_repro.certification.request import Request
from thesis_repro.certification.result import Certification
from thesis_repro.certification.with_training_data import ModelsAndData, TrainingDataCall
from thesis_repro.errors import Uncertifiable
from thesis_repro.gibbs.keras_engine import Plan, learnt_plan
from thesis_repro.gibbs.learning import Learnt
from thesis_repro.gibbs.noisy_layers import NoisyNormaliser
from thesis_repro.gibbs.posterior import Gaussian, isotropic
from thesis_repro.wording import argument

# An `n` that is wrong by more than this factor costs enough tightness to deserve a note.
_NOTICEABLE_RATIO = 1.5


@dataclasses.dataclass(frozen=True)
class Fitted:
    """This is what training has made of a wrapped model, and the objective that it had."""

    prior: WrappedPrior
    learnt: Learnt
    objective: Objective


def certify_fitted(
    fitted: Fitted, x: Any, y: Any, prior_rows: Any, request: Request
) -> Certification:
    """Return the bounds on a learnt posterior. Without `prior_rows`, its prior is untrained."""
    wrapped = fitted.prior.model_with_its_past()
    given = ModelsAndData(
        model=fitted.prior.network.realise(fitted.learnt.posterior().mean),
        x=x,
        y=y,
        holdout=None,
        unlabelled=None,
        surrogate=None,
        init=wrapped if prior_rows is None else None,
        prior=None if prior_rows is None else wrapped,
        prior_rows=prior_rows,
    )
    call = _FittedCall(fitted, given, request)
    call.read_samples()
    call.check_training_data()
    call.bound_priors_network()
    call.bound_posteriors()
    result = call.result()
    return result.noting(_about_n(fitted.objective.n, result.certificate.n))


class Calls:
    """This remembers which posteriors one model has had certified, and with which seeds."""

    def __init__(self) -> None:
        self._seen: set[tuple[str, int]] = set()

    def noted_in(self, result: Certification) -> Certification:
        """Count this result, and return it with a note if the user now has several to pick from."""
        self._seen.add((result.details["hashes"]["model"], result.details["seed"]))
        if (count := len(self._seen)) == 1:
            return result
        note = (
            f"This model has now been certified with {count} different weights or seeds. Each "
            f"bound holds by itself. To keep the best of k, divide {argument('delta')} by k in "
            "every call."
        )
        return result.noting([note])


class _FittedCall(TrainingDataCall):
    """This call of `certify` is given its posterior, and so searches for none."""

    def __init__(self, fitted: Fitted, given: ModelsAndData, request: Request) -> None:
        super().__init__(given, request)
        self._fitted = fitted
        self._details = {"fitted": {"objective": fitted.objective.name, "n": fitted.objective.n}}

    def _prior(self, kind: str) -> pipeline.Prior:
        """Return the wrapped model as a prior, or raise `Uncertifiable` if it may not be one."""
        if kind == "init" and self._fitted.prior.was_fitted:
            reason = f"The wrapped model, or one inside it, had already been fitted. {_cure()}"
            doubt = Objection(
                reason, UNTRAINED_INIT, "its weights now hold nothing of these examples"
            )
            require_answered([doubt], self._plan.assumed)
        try:
            prior = super()._prior(kind)
        except Uncertifiable as error:
            meaning = f"Here {argument(kind)} is the model that was wrapped."
            cure = f" {_cure()}" if kind == "init" else ""
            raise Uncertifiable(f"{error} {meaning}{cure}") from error
        ledger = prior.ledger.adding(assumptions=[assumptions.ONE_CALL])
        return dataclasses.replace(prior, ledger=ledger)

    def _fits(self, prior: pipeline.Prior) -> list[pipeline.Fit]:
        """Return the learnt posterior, over the layers that the checks have put noise on.

        Its mean is read back from the centre, because a normalising layer rounds what it is given.
        """
        learnt, network = self._fitted.learnt, prior.network
        trained = self._fitted.prior.network.positions
        posterior = learnt.posterior()
        covariances, variances = [], []
        for position, noisy, mean in zip(
            network.positions, network.noisy_layers, network.mean, strict=True
        ):
            if position in trained:
                index = trained.index(position)
                covariance, variance = posterior.covariances[index], learnt.prior_variances[index]
            else:
                gaussian, variance = _unlearnt(mean, isinstance(noisy, NoisyNormaliser))
                (covariance,) = gaussian.covariances
            covariances.append(covariance)
            variances.append(variance)
        if len(variances) > choices.MOST_LAYERS_WITH_OWN_VARIANCE:
            variances = [learnt.prior_variances[0]] * len(variances)
        gaussian = Gaussian(network.mean, covariances)
        return [pipeline.Fit("diagonal", gaussian, variances, choices.variance_unions(variances))]

    def _sampling(self, prior: pipeline.Prior) -> Plan:
        return learnt_plan(prior.network, prior.sample.n)


def _unlearnt(mean: np.ndarray, is_normaliser: bool) -> tuple[Gaussian, float]:
    """Return a quiet posterior and a prior variance for a layer that must take noise untrained."""
    if is_normaliser:
        return round_statistics(mean)
    least = choices.PRIOR_VARIANCES[0]
    return isotropic([mean], least), least


def _cure() -> str:
    return (
        "Its weights are the prior, which must not have seen the bound's examples. Wrap a model "
        f"that is not trained yet, or name the rows that it saw as {argument('prior_rows')}. If it "
        "saw only other data, give an empty list."
    )


def _about_n(fitted_for: int, n: int) -> list[str]:
    """Return a note if the posterior was fitted for a bound on far more or fewer examples."""
    if max(fitted_for / n, n / fitted_for) <= _NOTICEABLE_RATIO:
        return []
    return [
        f"The model was made with n={fitted_for:,}, but the bound counts {n:,} examples. The bound "
        f"still holds, but fitting with n={n:,} would probably make it tighter."
    ]
