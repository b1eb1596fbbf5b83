"""The steps of `certify` when it has the training data: plan, read, check, and then prove."""

import dataclasses
import functools
import itertools
from collections.abc import Iterable, Sequence
from typing import Any

import keras

from thesis_repro.bounds.certificate import Certificate
from thesis_repro.bounds.ledger import UNTOUCHED
from thesis_repro.certification import assumptions
from thesis_repro.certification.checks import data_warnings
from thesis_repro.certification.checks.column_warnings import about_columns
from thesis_repro.certification.checks.data_checks import TrainingChecks
from thesis_repro.certification.checks.early_stopping import validated_on
from thesis_repro.certification.checks.fit_warnings import Survey
from thesis_repro.certification.checks.objections import (
    Objection,
    first_unanswered,
    require_answered,
)
from thesis_repro.certification.delta_plan import (
    SAMPLE_AND_MONTE_CARLO,
    PlannedClaim,
    require_whole_draws,
)
from thesis_repro.certification.exact_bounds import exact_bounds
from thesis_repro.certification.holdout import HELD_OUT_MODEL
from thesis_repro.certification.originals import Originals
from thesis_repro.certification.pac_bayes import given_priors, one_draw, pipeline
from thesis_repro.certification.pac_bayes.fitters import CurvatureSearch
from thesis_repro.certification.pac_bayes.prior_rows import split_at_prior_rows
from thesis_repro.certification.request import Request
from thesis_repro.certification.result import Certification
from thesis_repro.certification.result_details import details_of
from thesis_repro.cores import one_thread_each
from thesis_repro.data.annotated import annotated
from thesis_repro.data.arguments import held_out_sample
from thesis_repro.data.duplicates import Sample, sample_of
from thesis_repro.errors import Uncertifiable, UserError
from thesis_repro.gibbs.keras_engine import Plan, default_plan
from thesis_repro.metrics.evaluation import Scored
from thesis_repro.networks.graph.opaque_model import as_functional
from thesis_repro.networks.graph.pretrained import backbone_hashes
from thesis_repro.predictors.keras_model import KerasPredictor
from thesis_repro.store.files import Document
from thesis_repro.store.hashing import random_stream
from thesis_repro.wording import argument

_DISAGREEMENT = PlannedClaim("the model, by its disagreement with a surrogate")
_HELD_OUT_PRIOR = PlannedClaim("the prior's network, on the rows that it did not see")


@dataclasses.dataclass(frozen=True, kw_only=True)
class ModelsAndData:
    """The user gave `certify` these models and data. Whatever is None was left out."""

    model: keras.Model
    x: Any
    y: Any
    holdout: Any = None
    unlabelled: Any = None
    surrogate: keras.Model | None = None
    init: keras.Model | None = None
    prior: keras.Model | None = None
    prior_rows: Any = None


@one_thread_each()
def certify_with_training_data(given: ModelsAndData, request: Request) -> Certification:
    """Return every bound that the evidence can prove."""
    call = TrainingDataCall(given, request)
    call.read_samples()
    call.check_fresh_data()
    call.bound_model_on_test_set()
    call.check_training_data()
    call.bound_model_by_disagreement()
    call.bound_priors_network()
    call.bound_posteriors()
    return call.result()


def _prior_kinds(given: ModelsAndData, draws: int) -> list[str]:
    """Return the kinds of prior that get a PAC-Bayes bound."""
    kinds = [kind for kind in ("init", "prior") if getattr(given, kind) is not None]
    if kinds:
        return kinds
    # A prior at zero is usually vacuous, so it is not tried beside a surrogate unless for draws.
    if given.unlabelled is not None and not draws:
        return []
    return ["zero"]


def _claims(given: ModelsAndData, prior_kinds: list[str]) -> list[PlannedClaim]:
    """Return every claim that the arguments ask for, whether or not it can then be proved."""
    claims = [posterior_claim(kind) for kind in prior_kinds]
    if given.holdout is not None:
        claims.append(HELD_OUT_MODEL)
    if given.unlabelled is not None:
        claims.append(_DISAGREEMENT)
    if given.prior is not None:
        claims.append(_HELD_OUT_PRIOR)
    return claims


def posterior_claim(prior_kind: str) -> PlannedClaim:
    """Return the one claim that covers all the posteriors of a prior."""
    return PlannedClaim(f"the posteriors of the {prior_kind} prior", SAMPLE_AND_MONTE_CARLO)


def _no_classes() -> str:
    return (
        "Unlabelled inputs cannot bound the model's error in each class, so "
        f"{argument('per_class')} needs labelled examples as {argument('holdout')}."
    )


class TrainingDataCall:
    """This holds what one call has read and proved so far. Its methods are the call's steps."""

    def __init__(
        self, given: ModelsAndData, request: Request, more_claims: Sequence[PlannedClaim] = ()
    ) -> None:
        """Copy the models, split delta, and read the data. A subclass proves any `more_claims`."""
        self._given, self._request = given, request
        self._inputs = annotated(given.x).inputs
        model = given.model
        if given.holdout is not None or given.unlabelled is not None:
            # Those bounds only run the model, so they need not follow its layers.
            model = as_functional(model, self._inputs, request.groups)
        self._model = KerasPredictor(model, loss=request.loss)

        require_whole_draws(request.draws)
        self._prior_kinds = _prior_kinds(given, request.draws)
        self._plan = request.plan(self._model, [*_claims(given, self._prior_kinds), *more_claims])

        self._intake = request.intake(self._model)
        self._examples = self._intake.examples(given.x, given.y, "The data", request.groups)
        self._plan.require_covered(self._examples)
        self._originals = Originals()
        self._originals.compare("model", given.model, self._model, self._examples)
        self._priors = {
            kind: given_priors.twin(kind, self._model, getattr(given, kind))
            for kind in self._prior_kinds
            if kind != "zero"
        }
        for kind, prior in self._priors.items():
            self._originals.compare(kind, getattr(given, kind), prior, self._examples)
        if request.per_class and not self._prior_kinds and given.holdout is None:
            raise UserError(_no_classes())
        classes = self._intake.reading.classes
        self._survey = Survey.of(self._model, self._examples, classes, self._plan.seed)
        share = self._plan.delta / len(self._plan.claims)
        self._search = CurvatureSearch(share, self._plan.seed)

        # The samples go by what each is for: "model" for the test set, or a kind of prior.
        self._samples: dict[str, Sample] = {}
        self._unlabelled: Sample | None = None
        self._data_sets = [self._examples]
        self._certificates: list[Certificate] = []
        self._candidates: list[pipeline.Candidate] = []
        self._networks: dict[str, KerasPredictor] = {}
        self._details: dict[str, Any] = {}
        self._caveats: list[str] = []
        self._notes: list[str] = []
        self._refusals: list[Uncertifiable] = []

    def read_samples(self) -> None:
        """Find the examples that each bound is computed on, with their copies marked."""
        given, examples = self._given, self._examples
        repeats, allow_overlap = self._request.repeats, self._request.allow_overlap
        if given.holdout is not None:
            held_out = self._intake.held_out_beside(given.holdout, examples, self._request.groups)
            self._samples["model"] = held_out_sample(held_out, examples, repeats, allow_overlap)
            self._data_sets.insert(0, held_out)
        if given.prior is not None:
            seen, unseen = split_at_prior_rows(examples, given.prior_rows, self._inputs, given.y)
            given_priors.require_unexposed(self._priors["prior"], self._model, examples, seen)
            self._samples["prior"] = sample_of(unseen, seen, repeats)
        if self._prior_kinds == ["prior"]:
            # That sample and the prior's rows are the whole data, so copies need no second search.
            whole = self._samples["prior"]
        else:
            whole = sample_of(examples, None, repeats)
        for kind in self._prior_kinds:
            self._samples.setdefault(kind, whole)
        if given.unlabelled is not None:
            from thesis_repro.certification import surrogate  # it imports all of `train`

            fresh = self._intake.unlabelled(given.unlabelled)
            self._unlabelled = surrogate.unlabelled_sample(
                self._model, fresh, examples, repeats, allow_overlap
            )
            self._data_sets.append(fresh)
        self._checks = TrainingChecks.of(whole)

    def check_fresh_data(self) -> None:
        """Refuse the whole call unless the data for a bound on the model itself passes."""
        assumed = self._plan.assumed
        if "model" in self._samples:
            sample = self._samples["model"]
            require_answered(self._checks.about_fresh_data(sample, labelled=True), assumed)
            require_answered(self._validated_on("model", self._model, sample), assumed)
        if self._unlabelled is not None:
            objections = self._checks.about_fresh_data(self._unlabelled, labelled=False)
            require_answered(objections, assumed)

    def check_training_data(self) -> None:
        """Withhold the bounds that flawed training data, or a flawed prior, would void."""
        if not self._passes(self._checks.about_training_data(), "from the training data"):
            self._prior_kinds = []
            self._unlabelled = None
        if "prior" in self._prior_kinds:
            sample = self._samples["prior"]
            objections = itertools.chain(
                self._checks.about_prior_rows(sample),
                self._validated_on("prior", self._priors["prior"], sample),
            )
            if not self._passes(objections, f"with {argument('prior')}"):
                self._prior_kinds.remove("prior")

    def _validated_on(self, role: str, copy: KerasPredictor, sample: Sample) -> Iterable[Objection]:
        """Object if the history of the model or the prior shows that it met these examples."""
        given = self._given.model if role == "model" else self._given.prior
        return validated_on(given, copy, sample.examples, role, self._originals.runner(role))

    def bound_model_on_test_set(self) -> None:
        """Prove the hold-out bound on the model, if there is a test set."""
        if "model" in self._samples:
            self._details = self._bound_held_out(HELD_OUT_MODEL, "model", self._model, UNTOUCHED)

    def bound_priors_network(self) -> None:
        """Prove the hold-out bound on a trained prior, from the rows that it did not see."""
        if "prior" in self._prior_kinds:
            assumption = assumptions.PRIORS["prior"]
            self._bound_held_out(_HELD_OUT_PRIOR, "prior", self._priors["prior"], assumption)

    def bound_model_by_disagreement(self) -> None:
        """Prove a bound on the model through a surrogate, if there are unlabelled inputs."""
        if self._unlabelled is None:
            return
        from thesis_repro.certification import surrogate

        open_ledger = functools.partial(self._plan.ledger, _DISAGREEMENT, loss=self._model.loss)
        compared = surrogate.compare(
            self._model,
            self._given.surrogate,
            self._examples,
            self._unlabelled,
            self._plan.seed,
            open_ledger,
            self._originals,
        )
        self._certificates.append(compared.certificate)
        self._networks |= {"model": self._model, "surrogate": compared.surrogate}
        self._caveats += compared.caveats
        self._notes += compared.notes
        if self._request.per_class and self._given.holdout is None:
            self._notes.append(_no_classes())

    def bound_posteriors(self) -> None:
        """Prove the PAC-Bayes bounds of each prior that can cover the model."""
        for kind in self._prior_kinds:
            try:
                prior = self._prior(kind)
            except Uncertifiable as error:
                self._refusals.append(error)
                words = given_priors.in_words(kind)
                self._notes.append(
                    "There is no PAC-Bayes bound (one on the model with noise on its weights) "
                    f"from {words}. {error}"
                )
                continue
            rng = random_stream(self._plan.seed, "estimate", kind)
            self._candidates += pipeline.certified_posteriors(
                prior, self._fits(prior), self._sampling(prior), rng, self._intake.reading
            )

    def result(self) -> Certification:
        """Add the bounds by class and on a drawn network, and gather all in a result."""
        if not (self._certificates or self._candidates):
            raise self._refusals[0]
        notes, details = self.notes_and_details()
        extra = one_draw.from_tightest(self._candidates, self._plan, len(self._prior_kinds))
        return Certification.of(
            self._certificates + extra.certificates,
            [candidate.posterior for candidate in self._candidates],
            self._caveats,
            notes,
            details,
            self._networks | extra.networks,
        )

    def notes_and_details(self) -> tuple[list[str], Document]:
        """Return the notes for the user, and what a result records beside its ledgers."""
        reading = self._intake.reading
        used = {
            kind: sample
            for kind, sample in self._samples.items()
            if kind == "model" or kind in self._prior_kinds
        }
        notes = self._intake.notes + self._survey.about_fit("its training data")
        notes += data_warnings.about_samples(used)
        notes += data_warnings.about_gaps(self._model, *self._data_sets)
        notes += about_columns(self._examples, reading.columns) + self._originals.notes
        details = details_of(self._model, self._examples, self._plan, reading, used.values())
        details |= {"screened": self._search.screened, "observed": self._survey.risk}
        return notes + self._notes, details | self._details | self._originals.details

    def _fits(self, prior: pipeline.Prior) -> list[pipeline.Fit]:
        """Return the posteriors to certify under a prior."""
        return self._search(prior)

    def _sampling(self, prior: pipeline.Prior) -> Plan:
        """Return how their risks are sampled."""
        return default_plan(prior.network, prior.sample.n)

    def _passes(self, objections: Iterable[Objection], bounds: str) -> bool:
        """Tell whether the user's words answer the objections. If not, note what is withheld."""
        objection = first_unanswered(objections, self._plan.assumed)
        if objection:
            self._refusals.append(Uncertifiable(objection.message))
            self._notes.append(f"There is no bound {bounds}. {objection.message}")
        return objection is None

    def _bound_held_out(
        self, claim: PlannedClaim, covers: str, network: KerasPredictor, assumption: str
    ) -> dict[str, float]:
        """Prove a hold-out bound on the model or the prior, and return the details beside it."""
        sample = self._samples[covers]
        ledger = self._plan.ledger(claim, sample, network.loss).adding(
            hashes={covers: network.digest, **network.backbone_hashes},
            assumptions=[assumption, *network.caveats],
            covers=covers,
        )
        scorer = self._originals.worse_scorer(covers, network, sample.examples)
        scored = Scored.of(scorer, network.loss, sample.examples)
        bounds = exact_bounds(self._plan, self._originals.covering_both(ledger), sample, scored)
        self._certificates += bounds.certificates
        self._caveats += network.caveats
        self._networks[covers] = network
        return bounds.details

    def _prior(self, kind: str) -> pipeline.Prior:
        """Return a kind of prior with all that it costs, or raise `Uncertifiable`."""
        plan, sample = self._plan, self._samples[kind]
        spec = given_priors.prior_spec_of(
            kind, self._model, self._priors.get(kind), sample.examples, plan.seed, plan.assumed
        )
        self._caveats += spec.caveats
        graph = self._model.graph
        frozen = [graph.weighted[position] for position in spec.network.frozen]
        ledger = plan.ledger(posterior_claim(kind), sample, self._model.loss).adding(
            *spec.unions,
            assumptions=[assumptions.PRIORS[kind], assumptions.FIXED_DESIGN, *spec.caveats],
            hashes=backbone_hashes(graph, frozen),
        )
        return pipeline.Prior(kind, spec.network, spec.mean, sample, ledger)
