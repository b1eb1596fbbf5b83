"""`train`: a predictor and its certificate, from an architecture and data."""

import dataclasses
import os
import pkgutil
from collections.abc import Mapping, Sequence
from typing import Any

import keras

from thesis_repro.certification import assumptions
from thesis_repro.certification.checks import data_warnings
from thesis_repro.certification.checks.column_warnings import about_columns, about_lone_labels
from thesis_repro.certification.checks.data_checks import TrainingChecks
from thesis_repro.certification.checks.fit_warnings import Survey
from thesis_repro.certification.checks.honest_repeats import details_if_honest
from thesis_repro.certification.checks.objections import require_answered, words_given
from thesis_repro.certification.delta_plan import DeltaPlan
from thesis_repro.certification.learners import PRIOR_KINDS, starting_model
from thesis_repro.certification.learners.architecture import Architecture
from thesis_repro.certification.learners.class_weights import weighted_loss
from thesis_repro.certification.learners.initial import InitialPrior
from thesis_repro.certification.learners.options import TrainingOptions
from thesis_repro.certification.learners.prefix import blend_on_prefix
from thesis_repro.certification.pac_bayes import fitters, one_draw, pipeline
from thesis_repro.certification.result import Certification, details_of
from thesis_repro.data.annotated import annotated, ignored_names, ignoring
from thesis_repro.data.arguments import Intake, prefix_split
from thesis_repro.data.examples import Examples
from thesis_repro.data.input_format import InputFormat
from thesis_repro.data.kinds.planning import TableOptions
from thesis_repro.errors import UserError
from thesis_repro.gibbs.keras_engine import default_plan, head_plan
from thesis_repro.gibbs.stochastic import StochasticModel
from thesis_repro.metrics.evaluation import Scored
from thesis_repro.metrics.loss import loss_named
from thesis_repro.networks.training import require_finite
from thesis_repro.predictors.keras_model import KerasPredictor
from thesis_repro.store.hashing import random_stream
from thesis_repro.wording import in_callers_words


@in_callers_words
def train(
    model: Any = None,
    x: Any = None,
    y: Any = None,
    *,
    prior_kind: str = "prefix",
    prefix_fraction: float | None = None,
    epochs: int | None = None,
    rate: float | None = None,
    noise_multiplier: float | None = None,
    delta: float = 0.05,
    seed: int = 0,
    classes: Sequence[Any] | None = None,
    divide_by: float = 1.0,
    repeats: str | None = None,
    loss: Any = None,
    draws: int = 0,
    per_class: bool = False,
    class_weight: Any = None,
    groups: Any = None,
    backbone: str | os.PathLike[str] | None = None,
    backbone_size: int | None = None,
    ignore: Sequence[str] = (),
    assume: str | Sequence[str] = (),
    kinds: Mapping[str, str] | None = None,
    decimal: str | None = None,
) -> Certification:
    """Trains a model in a way that allows a tight proof, and proves upper bounds on its error.

    By default it learns from a random half of the data, and the other half gives the bound on
    `result.model`. All the bounds hold together, except with probability `delta`, if the examples
    are independent and new ones come from the same source.

    Args:
        model: A Keras architecture. A copy is trained from fresh weights, and only frozen layers
            keep theirs. With None, a network is built for the table, text or images in `x`.
        x: The inputs: an array, a DataFrame, a list or dictionary of arrays, or a
            `tf.data.Dataset` of (inputs, label).
        y: Their labels, as numbers, names or one-hot rows. Leave it out for a Dataset.
        backbone: In place of `model`, a pretrained network to put a new last layer on: a keras-hub
            preset, a name such as `"hf://facebook/dinov2-small"`, or a folder. Images have pixels
            from 0 to 255. It must never have seen this data.
        backbone_size: The side that its images are resized to (224), or the most tokens of a text
            (128).
        prior_kind: `"prefix"` sets some examples aside for the bound, and is usually the tightest.
            `"init"` and `"private"` (by DP-SGD) learn from all the examples that the bound is on.
        prefix_fraction: The share of the data that `"prefix"` learns from; 0.5 by default.
        epochs: How long to train. By default it follows from the number of examples.
        rate: The learning rate. Each `prior_kind` has a default.
        noise_multiplier: DP-SGD's noise, for `"private"`. By default it follows from the number
            of examples.
        class_weight: For training: `"balanced"`, a weight for each class, or a dictionary of them.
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
        kinds: What some columns of a table are, such as `{"zip": "code"}`, in place of what the
            prefix suggests: `"number"`, `"amount"`, `"date"`, `"day_first"`, `"month_first"`,
            `"category"`, `"code"`, `"text"`, `"vector"` or `"id"`.
        decimal: The decimal mark of numbers that are written as text, `"."` or `","`, if a cell
            such as `1,234` leaves it open.

    Returns:
        The trained model and its certificates. `print` gives their summary, and `save` writes
            them to a folder.

    Raises:
        ValueError: If the input is wrong, no theorem covers it, or a check finds a reason to doubt
            an assumption. The message gives the evidence and the cure.

    Examples:
        >>> result = thesis_repro.train(None, table.drop(columns="outcome"), table["outcome"])
        >>> result.predict(new_rows)
        >>> result.save("trained")
    """
    options = TrainingOptions(prior_kind, prefix_fraction, epochs, rate, noise_multiplier)
    if x is None:
        raise UserError("Give the data as x and y. For a network of ours, call train(None, x, y).")
    ignore = ignored_names(ignore, groups)
    data, assumed = annotated(ignoring(x, ignore, must_exist=True)), words_given(assume)
    design, is_built = [assumptions.FIXED_TRAINING], model is None
    front = starting_model.backbone_named(backbone, backbone_size, model, divide_by)
    table_options, layout = TableOptions(kinds or {}, decimal), None
    if is_built:
        built = starting_model.build(
            data.inputs, y, groups, classes, loss_named(loss), options, seed, front, table_options
        )
        model, (x, y), classes = built.model, built.data, built.classes
        data = dataclasses.replace(data, inputs=x)
        options = dataclasses.replace(options, epochs=options.epochs or built.epochs)
        design += built.assumptions
        layout = built.layout
    given = classifier = starting_model.runnable(KerasPredictor(model, loss=loss_named(loss)))
    terms = DeltaPlan.of(classifier, delta, seed, draws, per_class, assumed)
    intake = Intake(
        classifier, classes, divide_by, like=InputFormat(table=layout), options=table_options
    )
    examples = intake.examples(data, y, "The data", groups)
    terms.require_covered(examples)
    if options.prior_kind == "prefix" and not is_built:
        size = options.prefix_size(examples.unit_count)
        classifier = starting_model.ready_for(given, prefix_split(examples, size, terms.seed)[0])
    elif examples.has_gap.any() and options.prior_kind != "prefix":
        raise UserError("The data has gaps, which only --prior_kind=prefix can fill.")
    kind = prepare(classifier, examples, options, terms.seed, repeats)
    require_answered(TrainingChecks.of(kind.sample).about_training_data(), assumed)
    if class_weight is not None:
        kind.loss = weighted_loss(kind, class_weight, intake.reading.classes)
    trained = blend_on_prefix(kind) if is_built and built.is_blend else kind.model()
    if is_built:
        kind.spare_tokens = []  # the prefix gave every size
    result = certify_training(kind, trained, terms, intake.reading, design)
    result.details["hashes"]["architecture"] = given.digest
    return result.noting(intake.notes).announced()


def prepare(
    given: KerasPredictor,
    examples: Examples,
    options: TrainingOptions,
    seed: int,
    repeats: str | None,
) -> InitialPrior:
    """The first of two steps. Only the second scores a trained network on the bound's examples."""
    kind: type[InitialPrior] = pkgutil.resolve_name(PRIOR_KINDS[options.prior_kind])
    return kind(Architecture(given, examples, seed), examples, options, repeats)


def certify_training(
    kind: InitialPrior,
    model: keras.Model,
    terms: DeltaPlan,
    reading: InputFormat,
    design: Sequence[str],
) -> Certification:
    """`model` is the prior's network, and `design` says how the set-up was chosen."""
    architecture, sample, name = kind.architecture, kind.sample, kind.options.prior_kind
    require_finite(model.get_weights(), "--rate")
    # A trained prior keeps its body: noise there would add risk, and moving it would add KL.
    noisy = architecture.learnt[-1:] if kind.is_trained else architecture.learnt
    network = architecture.with_noise_on(model, noisy, sample.examples, kind.loss)
    kind.keep_features(network)
    # The certificates of a private prior share their privacy events.
    paid_by = ("sample",) if kind.mechanism else ("sample", "monte_carlo")
    kinds = 1 + kind.is_trained + (terms.draws > 0)
    ledger = kind.paying(terms.ledger(sample, kind.loss, kinds, *paid_by)).adding(
        assumptions=[*design, *architecture.caveats],
        hashes=architecture.hashes,
        mechanism=kind.mechanism,
    )
    exact, if_honest = [], {}
    if kind.is_trained:
        own = ledger.adding(hashes={"model": network.classifier.digest}, covers="model")
        scored = Scored.of(network.scorer(network.mean), kind.loss, sample.examples)
        exact = terms.exact(own, sample, scored)
        if_honest = details_if_honest(own, sample, scored)
    variance = kind.variance(network) if network.head else None
    prior = pipeline.Prior(name, network, network.mean, sample, ledger, variance)
    (fit,) = _fitter(kind, network, sum(each.max_information for each in exact[:1]))(prior)
    require_finite(fit.gaussian.mean, "--rate")
    if not kind.is_trained:
        # The initial weights predict nothing, so the model to keep is the posterior's centre.
        centre = architecture.with_noise_on(
            network.realise(fit.gaussian.mean), noisy, kind.examples, kind.loss
        )
        centre.share_features(network)
        prior = pipeline.Prior(name, centre, network.mean, sample, ledger, variance)
    plan = (head_plan if network.head else default_plan)(network, sample.n)
    rng = random_stream(kind.seed, "estimate")
    (candidate,) = pipeline.certified_posteriors(prior, [fit], plan, rng, reading)
    final = prior.network
    if not kind.is_trained:
        scored = Scored.of(final.scorer(final.mean), kind.loss, sample.examples)
    further = one_draw.from_tightest([candidate], terms)
    final.drop_features()

    details = details_of(final.classifier, kind.examples, terms, reading, [sample])
    details["training"] = dataclasses.asdict(kind.options) | {"prefix": kind.prefix.unit_count}
    if architecture.blanks:
        details["training"]["adapted"] = [layer.name for layer in architecture.blanks]
    if kind.loss.class_weights:
        details["training"]["class_weight"] = [*map(float, kind.loss.class_weights)]
    noted = data_warnings.about_samples({"prior" if kind.prefix else name: sample})
    noted += about_columns(kind.examples, reading.columns)
    noted += about_lone_labels(kind.examples, reading.classes)
    noted += data_warnings.about_gaps(final.classifier, sample.examples)
    survey = Survey(scored, sample.examples, sample.examples, final.classifier, reading.classes)
    return Certification.of(
        exact + further.certificates,
        [candidate.posterior],
        architecture.caveats,
        noted + survey.about_rare_classes(),
        details | if_honest,
        further.networks,
    )


def _fitter(
    kind: InitialPrior, network: StochasticModel, max_information: float
) -> pipeline.Fitter:
    if network.head:
        return fitters.HeadDescent(max_information)
    if kind.is_trained:
        descent = fitters.warm_descent(network)
    else:
        options, n = kind.options, len(kind.sample.examples)
        descent = fitters.cold_descent(network, n, options.epochs, options.rate)
    return fitters.AdamDescent(descent, random_stream(kind.seed, "fit"))
