"""`certify`: every bound that a model, its data and what else the user has can prove."""

import functools
import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from thesis_repro.bounds.certificate import Certificate
from thesis_repro.bounds.ledger import UNTOUCHED, Ledger
from thesis_repro.certification import assumptions
from thesis_repro.certification.checks import data_warnings
from thesis_repro.certification.checks.column_warnings import about_columns
from thesis_repro.certification.checks.data_checks import TrainingChecks
from thesis_repro.certification.checks.early_stopping import validated_on
from thesis_repro.certification.checks.fit_warnings import Survey
from thesis_repro.certification.checks.honest_repeats import details_if_honest
from thesis_repro.certification.checks.objections import (
    Objection,
    first_unanswered,
    require_answered,
)
from thesis_repro.certification.delta_plan import DeltaPlan
from thesis_repro.certification.holdout import certify_held_out, predictor_of
from thesis_repro.certification.pac_bayes import given_priors, one_draw, pipeline
from thesis_repro.certification.pac_bayes.fitters import CurvatureSearch
from thesis_repro.certification.pac_bayes.prior_rows import split_at_prior_rows
from thesis_repro.certification.result import Certification, details_of
from thesis_repro.certification.surrogate import compare, unlabelled_sample
from thesis_repro.data.annotated import annotated, ignored_names, ignoring
from thesis_repro.data.arguments import Intake, held_out_sample
from thesis_repro.data.duplicates import Sample, sample_of
from thesis_repro.data.kinds.planning import TableOptions
from thesis_repro.errors import Uncertifiable, UserError
from thesis_repro.gibbs.keras_engine import default_plan
from thesis_repro.metrics.evaluation import Scored
from thesis_repro.metrics.loss import loss_named
from thesis_repro.networks.graph.opaque_model import as_functional
from thesis_repro.networks.graph.pretrained import backbone_hashes
from thesis_repro.predictors.keras_model import KerasPredictor
from thesis_repro.predictors.saved_predictions import are_predictions
from thesis_repro.store.hashing import random_stream
from thesis_repro.wording import either, in_callers_words

_NO_CLASSES = "Unlabelled inputs bound no single class of the model: --per_class needs --holdout."


@in_callers_words
def certify(
    model: Any,
    x: Any = None,
    y: Any = None,
    *,
    init: Any = None,
    prior: Any = None,
    prior_rows: Any = None,
    holdout: Any = None,
    delta: float = 0.05,
    seed: int = 0,
    classes: Sequence[Any] | None = None,
    divide_by: float = 1.0,
    allow_overlap: bool = False,
    repeats: str | None = None,
    loss: Any = None,
    unlabelled: Any = None,
    surrogate: Any = None,
    draws: int = 0,
    per_class: bool = False,
    groups: Any = None,
    ignore: Sequence[str] = (),
    assume: str | Sequence[str] = (),
    kinds: Mapping[str, str] | None = None,
    decimal: str | None = None,
) -> Certification:
    """Proves upper bounds on the error of a trained Keras model. It is not changed.

    What you give decides what is covered. `holdout` or `unlabelled` gives a bound on the model
    itself. `init` or `prior` gives one on its posterior: the model with fresh noise on its weights
    for each prediction. All the bounds hold together, except with probability `delta`, if the
    examples are independent and new ones come from the same source.

    Args:
        model: A Keras model. With `holdout` alone, its saved predictions will do.
        x: The training inputs: an array, a DataFrame, a list or dictionary of arrays, or a
            `tf.data.Dataset` of (inputs, label).
        y: Their labels, as numbers, names or one-hot rows. Leave it out for a Dataset.
        holdout: `(x, y)`, `(x, y, groups)` or a Dataset that played no part in training, early
            stopping or tuning. Its bound is usually the tightest by far, and needs no `x`.
        unlabelled: Fresh inputs without labels. A surrogate network is trained and certified, and
            its disagreement with the model on these is added.
        surrogate: The architecture for that. By default, the model's.
        init: A copy of the model from before training.
        prior: The same architecture, trained on other data or on some random rows of `x`.
        prior_rows: The rows of `x` that `prior` saw, as positions or a mask; `[]` for none.
        allow_overlap: Count held-out rows that also occur in `x` as errors, and do not refuse them.
        delta: The probability that any of the bounds fails.
        seed: Fixes every random choice. If you try k seeds and keep the best, divide `delta` by k.
        classes: The labels in the order of the model's outputs. By default they are sorted.
        divide_by: Divide the inputs by this, such as 255 for pixels.
        repeats: `"independent"` says that equal rows are honest repeats, as in a survey. Otherwise
            they count once.
        loss: What to bound: `"zero_one"` (the error, and the default), `"top_k:5"`, `"hamming"`,
            `"tolerance:0.5"`, `"absolute:10"`, or a matrix of costs with a row for each true class.
        draws: Draw this many networks from the posterior, and certify the best as `result.drawn`.
        per_class: Bound each class's loss too, which for the error guarantees a recall.
        groups: Which rows belong together, such as one patient's: a label for each row, or the
            name of a column. The bounds then count groups.
        ignore: Columns of a table that are no inputs. The checks still look at them, for ids
            that repeat and for times.
        assume: Your word on what only you can know, which the ledger records. A refusal names the
            word that it needs, such as `"independent_rows"`, `"fixed_scaling"` or `"same_source"`.
        kinds: What some columns of a table are. The model's inputs decide that, so this serves
            to leave one out as an `"id"`, or to keep the NA in a file's column of `"code"`.
        decimal: The decimal mark of numbers that are written as text, `"."` or `","`, if a cell
            such as `1,234` leaves it open.

    Returns:
        The certificates. `print` gives their summary, and `save` writes them to a folder.

    Raises:
        ValueError: If the input is wrong, no theorem covers it, or a check finds a reason to doubt
            an assumption. The message gives the evidence and the cure.

    Examples:
        >>> result = thesis_repro.certify(model, holdout=(x_test, y_test))
        >>> result.certificates[0].bound
    """
    given = {"init": init, "prior": prior, "prior_rows": prior_rows, "unlabelled": unlabelled}
    given |= {"surrogate": surrogate, "draws": draws or None, "holdout": holdout, "x": x, "y": y}
    if groups is not None and unlabelled is not None:
        raise UserError("The bound from --unlabelled is not proved with --group. Give --holdout.")
    _require_fitting({name for name, value in given.items() if value is not None}, model)
    ignore = ignored_names(ignore, groups)
    holdout = _ignoring_in(holdout, ignore, must_exist=x is None)
    table_options = TableOptions(kinds or {}, decimal)
    if x is None:
        predictor, holdout, classes = predictor_of(
            model, holdout, loss_named(loss), classes, groups
        )
        terms = DeltaPlan.of(predictor, delta, seed, draws, per_class, assume)
        intake = Intake(predictor, classes, divide_by, options=table_options)
        return certify_held_out(
            model, predictor, intake, holdout, groups, terms, repeats, allow_overlap
        ).announced()

    x = ignoring(x, ignore, must_exist=True)
    inputs = annotated(x).inputs
    only_runs = holdout is not None or unlabelled is not None
    runnable = as_functional(model, inputs, groups) if only_runs else model
    classifier = KerasPredictor(runnable, loss=loss_named(loss))
    terms = DeltaPlan.of(classifier, delta, seed, draws, per_class, assume)
    intake = Intake(classifier, classes, divide_by, options=table_options)
    examples = intake.examples(x, y, "The data", groups)
    terms.require_covered(examples)
    sources = {
        k: given_priors.twin(k, classifier, given[k])
        for k in ("init", "prior")
        if given[k] is not None
    }
    wanted = list(sources)
    # A prior at zero is usually vacuous, so it is not tried beside a surrogate unless for draws.
    if not wanted and (unlabelled is None or terms.draws > 0):
        wanted = ["zero"]
    if per_class and not wanted and holdout is None:
        raise UserError(_NO_CLASSES)
    survey = Survey.of(classifier, examples, intake.reading.classes, terms.seed)

    # The samples go by what each is for: the model itself, or a kind of prior.
    samples, sets = {}, [examples]
    if holdout is not None:
        held_out = intake.held_out_beside(holdout, examples, groups)
        samples["model"] = held_out_sample(held_out, examples, repeats, allow_overlap)
        sets.insert(0, held_out)
    if prior is not None:
        seen, unseen = split_at_prior_rows(examples, prior_rows, inputs, y)
        given_priors.require_unexposed(sources["prior"], classifier, examples, seen)
        samples["prior"] = sample_of(unseen, seen, repeats)
    whole = samples["prior"] if wanted == ["prior"] else sample_of(examples, None, repeats)
    samples |= {kind: whole for kind in wanted if kind != "prior"}
    fresh = None
    if unlabelled is not None:
        sets.append(intake.unlabelled(ignoring(unlabelled, ignore, must_exist=False)))
        fresh = unlabelled_sample(classifier, sets[-1], examples, repeats, allow_overlap)

    # Data that was given for a bound on the model itself must pass, or the whole call fails.
    checks = TrainingChecks.of(whole)
    if holdout is not None:
        require_answered(checks.about_fresh_data(samples["model"], labelled=True), terms.assumed)
        require_answered(validated_on(model, classifier, held_out), terms.assumed)
    if fresh is not None:
        require_answered(checks.about_fresh_data(fresh, labelled=False), terms.assumed)

    # One share for each kind that the arguments ask for, whether or not it can be given.
    shares = len(samples) + (prior is not None) + (fresh is not None) + (terms.draws > 0)
    call = _Call(classifier, terms, shares)
    if holdout is not None:
        call.hold_out("model", classifier, samples["model"])
    if not call.passes(checks.about_training_data(), "from the training data"):
        wanted, fresh = [], None
    if "prior" in wanted:
        objections = itertools.chain(
            checks.about_prior_rows(samples["prior"]),
            validated_on(prior, sources["prior"], unseen, "prior"),
        )
        if not call.passes(objections, "with --prior"):
            wanted.remove("prior")
    if fresh is not None:
        ledger = functools.partial(call.ledger, paid_by=("sample",))
        found = compare(classifier, surrogate, examples, fresh, terms.seed, ledger)
        call.certificates.append(found.certificate)
        call.networks |= {"model": classifier, "surrogate": found.surrogate}
        call.caveats += found.caveats
        call.notes += found.notes + [_NO_CLASSES] * (per_class and holdout is None)
    if "prior" in wanted:
        call.hold_out("prior", sources["prior"], samples["prior"])
    for kind in wanted:
        call.pac_bayes(kind, sources.get(kind), samples[kind], intake)
    if not (call.certificates or call.candidates):
        raise call.refusals[0]

    used = {kind: sample for kind, sample in samples.items() if kind in ("model", *wanted)}
    noted = survey.about_fit("its training data") + data_warnings.about_samples(used)
    noted += data_warnings.about_gaps(classifier, *sets) + about_columns(
        examples, intake.reading.columns
    )
    further = one_draw.from_tightest(call.candidates, terms, len(wanted))
    details = details_of(classifier, examples, terms, intake.reading, used.values())
    return Certification.of(
        call.certificates + further.certificates,
        [each.posterior for each in call.candidates],
        call.caveats,
        intake.notes + noted + call.notes,
        details | {"screened": call.search.screened, "observed": survey.risk} | call.if_honest,
        call.networks | further.networks,
    ).announced()


def _ignoring_in(holdout: Any, names: Sequence[str], *, must_exist: bool) -> Any:
    """Return the held-out data with the named columns of its table set aside."""
    if not (isinstance(holdout, tuple | list) and holdout):
        return holdout
    return ignoring(holdout[0], names, must_exist=must_exist), *holdout[1:]


def _require_fitting(given: set[str], model: Any) -> None:
    """Of the names of the arguments that were given."""
    if ("prior" in given) != ("prior_rows" in given):
        raise UserError(
            "--prior and --prior_rows go together. Name the rows of the data that the prior was "
            "trained or chosen on; for no rows, give " + either("none.", "[].")
        )
    if "surrogate" in given and "unlabelled" not in given:
        raise UserError("--surrogate needs --unlabelled, on which it is compared with the model.")
    if are_predictions(model) and given != {"holdout"}:
        raise UserError("Saved predictions go with --holdout alone: all else must run the model.")
    if "x" not in given and given != {"holdout"}:
        others = sorted(given - {"holdout", "y"})
        raise UserError(
            f"--{others[0]} needs the training data too."
            if others
            else "Give the training data as x and y, or a test set as holdout=(x, y)."
        )


class _Call:
    """Gathers the certificates of a call that has training data."""

    def __init__(self, model: KerasPredictor, terms: DeltaPlan, kinds: int) -> None:
        self._model, self._terms, self._kinds = model, terms, kinds
        self.notes: list[str] = []
        self.search = CurvatureSearch(terms.delta / kinds, terms.seed)
        self.certificates: list[Certificate] = []
        self.candidates: list[pipeline.Candidate] = []
        self.networks: dict[str, KerasPredictor] = {}
        self.caveats: list[str] = []
        self.if_honest: dict[str, Any] = {}
        self.refusals: list[Uncertifiable] = []

    def passes(self, objections: Iterable[Objection], bounds: str) -> bool:
        """Tell whether the user's words answer the objections. If not, note what is withheld."""
        objection = first_unanswered(objections, self._terms.assumed)
        if objection:
            self.refusals.append(Uncertifiable(objection.message))
            self.notes.append(f"There is no bound {bounds}. {objection.message}")
        return objection is None

    def ledger(self, sample: Sample, paid_by: Sequence[str]) -> Ledger:
        return self._terms.ledger(sample, self._model.loss, self._kinds, *paid_by)

    def hold_out(self, covers: str, own: KerasPredictor, sample: Sample) -> None:
        assumed = UNTOUCHED if covers == "model" else assumptions.PRIORS["prior"]
        ledger = self.ledger(sample, ["sample"]).adding(
            hashes={covers: own.digest, **backbone_hashes(own.graph)},
            assumptions=[assumed, *(caveats := assumptions.backbone_caveats(own.graph))],
            covers=covers,
        )
        self.caveats += caveats
        scored = Scored.of(own.scorer(sample.examples), own.loss, sample.examples)
        self.certificates += self._terms.exact(ledger, sample, scored)
        self.networks[covers] = own
        if covers == "model":
            self.if_honest = details_if_honest(ledger, sample, scored)

    def pac_bayes(
        self, kind: str, source: KerasPredictor | None, sample: Sample, intake: Intake
    ) -> None:
        seed = self._terms.seed
        try:
            basis = given_priors.prior_spec_of(
                kind, self._model, source, sample.examples, seed, self._terms.assumed
            )
        except Uncertifiable as error:
            self.refusals.append(error)
            self.notes.append(
                f"There is no PAC-Bayes bound with {given_priors.in_words(kind)}. {error}"
            )
            return
        self.caveats += basis.caveats
        assumed = [assumptions.PRIORS[kind], assumptions.FIXED_DESIGN, *basis.caveats]
        steps = self._model.graph
        frozen = [steps.weighted[position] for position in basis.network.frozen]
        paid = self.ledger(sample, ["sample", "monte_carlo"]).adding(
            *basis.unions, assumptions=assumed, hashes=backbone_hashes(steps, frozen)
        )
        start = pipeline.Prior(kind, basis.network, basis.mean, sample, paid)
        plan, rng = default_plan(basis.network, sample.n), random_stream(seed, "estimate", kind)
        fits = self.search(start)
        self.candidates += pipeline.certified_posteriors(start, fits, plan, rng, intake.reading)
