"""`certify`: every bound that a model, its data and what else the user has can prove."""

import functools
from collections.abc import Sequence
from typing import Any

from thesis_repro.bounds.certificate import Certificate
from thesis_repro.bounds.ledger import UNTOUCHED, Ledger
from thesis_repro.certification import assumptions, doubts, drawing, priors, road
from thesis_repro.certification.fitters import CurvatureSearch
from thesis_repro.certification.holdout import certify_held_out, predictor_of
from thesis_repro.certification.intake import Intake, held_out_sample
from thesis_repro.certification.predictions import are_predictions
from thesis_repro.certification.prior_rows import split_at_prior_rows
from thesis_repro.certification.result import Certification, details_of
from thesis_repro.certification.surrogate import compare, unlabelled_sample
from thesis_repro.certification.survey import Survey
from thesis_repro.certification.suspect_columns import about_columns
from thesis_repro.certification.terms import Terms
from thesis_repro.data.copies import Sample, sample_of
from thesis_repro.errors import Uncertifiable, UserError
from thesis_repro.gibbs.model_engine import default_plan
from thesis_repro.networks.classifier import Classifier
from thesis_repro.networks.losses import loss_named
from thesis_repro.networks.pretrained import backbone_hashes
from thesis_repro.networks.scored import Scored
from thesis_repro.networks.sealed import sealed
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

    Returns:
        The certificates. `print` gives their summary, and `save` writes them to a folder.

    Raises:
        ValueError: If the input is wrong, or no theorem covers it. A doubt that cannot be settled
            is a `UserWarning`.

    Examples:
        >>> result = thesis_repro.certify(model, holdout=(x_test, y_test))
        >>> result.certificates[0].bound
    """
    given = {"init": init, "prior": prior, "prior_rows": prior_rows, "unlabelled": unlabelled}
    given |= {"surrogate": surrogate, "draws": draws or None, "holdout": holdout, "x": x, "y": y}
    if groups is not None and unlabelled is not None:
        raise UserError("The bound from --unlabelled is not proved with --group. Give --holdout.")
    _require_fitting({name for name, value in given.items() if value is not None}, model)
    if x is None:
        predictor, holdout, classes = predictor_of(
            model, holdout, loss_named(loss), classes, groups
        )
        terms = Terms.of(predictor, delta, seed, draws, per_class)
        intake = Intake(predictor, classes, divide_by)
        held = intake.held_out(holdout, groups)
        return certify_held_out(predictor, intake, held, terms, repeats).announced()

    only_runs = holdout is not None or unlabelled is not None
    classifier = Classifier(sealed(model, x, groups) if only_runs else model, loss=loss_named(loss))
    terms = Terms.of(classifier, delta, seed, draws, per_class)
    intake = Intake(classifier, classes, divide_by)
    examples = intake.examples(x, y, "The data", groups)
    terms.require_covered(examples)
    sources = {
        k: priors.twin(k, classifier, given[k]) for k in ("init", "prior") if given[k] is not None
    }
    # A prior at zero is usually vacuous, so it is not tried beside a surrogate unless for draws.
    wanted = [*sources] or ["zero"] * (unlabelled is None or terms.draws > 0)
    if per_class and not wanted and holdout is None:
        raise UserError(_NO_CLASSES)
    survey = Survey.of(classifier, examples, intake.reading.classes, terms.seed)
    # By what each is a sample for: the model itself, or a kind of prior.
    samples, split = {}, []
    held_out = [] if holdout is None else [intake.held_out_beside(holdout, examples, groups)]
    if held_out:
        samples["model"] = held_out_sample(held_out[0], examples, repeats, allow_overlap)
    samples |= {kind: sample_of(examples, None, repeats) for kind in wanted if kind != "prior"}
    if prior is not None:
        seen, unseen = split_at_prior_rows(examples, prior_rows, x, y)
        priors.require_unexposed(sources["prior"], classifier, examples, seen)
        samples["prior"], split = sample_of(unseen, seen, repeats), doubts.about_split(seen, unseen)
    fresh = [] if unlabelled is None else [intake.unlabelled(unlabelled)]
    warnings = survey.about_fit("its training data") + doubts.about_inputs(
        examples, *held_out, *fresh
    )
    warnings += doubts.about_samples(samples) + split
    warnings += doubts.about_gaps(classifier, *held_out, examples, *fresh)
    warnings += about_columns(examples, intake.reading.columns)

    # One share for each kind that the arguments ask for, whether or not it can be given.
    kinds = len(samples) + (prior is not None) + len(fresh) + (terms.draws > 0)
    call = _Call(classifier, terms, kinds, warnings)
    if held_out:
        call.hold_out("model", classifier, samples["model"])
    if fresh:
        inputs = unlabelled_sample(classifier, fresh[0], examples, repeats, allow_overlap)
        ledger = functools.partial(call.ledger, paid_by=("sample",))
        found = compare(classifier, surrogate, examples, inputs, terms.seed, ledger)
        call.certificates.append(found.certificate)
        call.networks["surrogate"] = found.surrogate
        call.caveats += found.caveats
        call.warnings += found.doubts + [_NO_CLASSES] * (per_class and not held_out)
    if prior is not None:
        call.hold_out("prior", sources["prior"], samples["prior"])
    for kind in wanted:
        call.pac_bayes(kind, sources.get(kind), samples[kind], intake)
    if not (call.certificates or call.candidates):
        raise call.refusals[0]
    further = drawing.from_tightest(call.candidates, terms, len(wanted))
    details = details_of(classifier, examples, terms, intake.reading)
    return Certification.of(
        call.certificates + further.certificates,
        [each.posterior for each in call.candidates],
        call.caveats,
        call.warnings,
        details | {"screened": call.search.screened, "observed": survey.risk},
        call.networks | further.networks,
    ).announced()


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

    def __init__(self, model: Classifier, terms: Terms, kinds: int, warnings: list[str]) -> None:
        self._model, self._terms, self._kinds, self.warnings = model, terms, kinds, warnings
        self.search = CurvatureSearch(terms.delta / kinds, terms.seed)
        self.certificates: list[Certificate] = []
        self.candidates: list[road.Candidate] = []
        self.networks: dict[str, Classifier] = {}
        self.caveats: list[str] = []
        self.refusals: list[Uncertifiable] = []

    def ledger(self, sample: Sample, paid_by: Sequence[str]) -> Ledger:
        return self._terms.ledger(sample, self._model.loss, self._kinds, *paid_by)

    def hold_out(self, covers: str, own: Classifier, sample: Sample) -> None:
        assumed = UNTOUCHED if covers == "model" else assumptions.PRIORS["prior"]
        ledger = self.ledger(sample, ["sample"]).adding(
            hashes={covers: own.digest, **backbone_hashes(own.graph)},
            assumptions=[assumed, *(caveats := assumptions.backbone_caveats(own.graph))],
            covers=covers,
        )
        self.caveats += caveats
        scored = Scored.of(own.scorer(sample.examples), own.loss, sample.examples)
        self.certificates += self._terms.exact(ledger, sample, scored)

    def pac_bayes(
        self, kind: str, source: Classifier | None, sample: Sample, intake: Intake
    ) -> None:
        seed = self._terms.seed
        try:
            basis = priors.basis_of(kind, self._model, source, sample.examples, seed)
        except Uncertifiable as error:
            self.refusals.append(error)
            self.warnings.append(f"There is no PAC-Bayes bound with {priors.WORDS[kind]}. {error}")
            return
        self.caveats += basis.caveats
        self.warnings += basis.doubts
        assumed = [assumptions.PRIORS[kind], assumptions.FIXED_DESIGN, *basis.caveats]
        steps = self._model.graph
        frozen = [steps.weighted[position] for position in basis.network.frozen]
        paid = self.ledger(sample, ["sample", "monte_carlo"]).adding(
            *basis.unions, assumptions=assumed, hashes=backbone_hashes(steps, frozen)
        )
        start = road.Prior(kind, basis.network, basis.mean, sample, paid)
        plan, rng = default_plan(basis.network, sample.n), random_stream(seed, "estimate", kind)
        fits = self.search(start)
        self.candidates += road.certified_posteriors(start, fits, plan, rng, intake.reading)
