"""`train` makes a predictor and its certificates, from an architecture and data."""

from __future__ import annotations

import dataclasses
import os
import pkgutil
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import keras

from thesis_repro.backends.child import call_on
from thesis_repro.backends.choice import TENSORFLOW, uses_other_backend
from thesis_repro.certification import assumptions
from thesis_repro.certification.checks import data_warnings
from thesis_repro.certification.checks.column_warnings import about_columns, about_lone_labels
from thesis_repro.certification.checks.data_checks import TrainingChecks
from thesis_repro.certification.checks.fit_warnings import Survey
from thesis_repro.certification.checks.fitted_parts import about_frozen_parts
from thesis_repro.certification.checks.objections import require_answered, words_given
from thesis_repro.certification.delta_plan import DeltaPlan
from thesis_repro.certification.learners import LEARNERS, starting_model
from thesis_repro.certification.learners.built_network import BlendLearner
from thesis_repro.certification.learners.class_weights import weighted_loss
from thesis_repro.certification.learners.learner import Learner, Proved
from thesis_repro.certification.learners.options import TrainingOptions
from thesis_repro.certification.learners.picked_head import PickedHeadLearner, is_head_on_features
from thesis_repro.certification.originals import Originals
from thesis_repro.certification.request import Request
from thesis_repro.certification.result import Certification
from thesis_repro.certification.result_details import details_of
from thesis_repro.data.annotated import Annotated, annotated, ignored_names, ignoring
from thesis_repro.data.input_format import InputFormat
from thesis_repro.data.kinds.layout import TableLayout
from thesis_repro.data.kinds.planning import TableOptions
from thesis_repro.errors import UserError
from thesis_repro.metrics.loss import loss_named
from thesis_repro.networks.backbone import Backbone
from thesis_repro.predictors.keras_model import KerasPredictor

if TYPE_CHECKING:
    from thesis_repro.argument_types import (
        ClassName,
        ClassWeights,
        Column,
        Inputs,
        Labels,
        LossName,
    )


def train(
    model: keras.Model | None = None,
    x: Inputs | None = None,
    y: Labels | None = None,
    *,
    prior_kind: str = "prefix",
    prefix_fraction: float | None = None,
    epochs: int | None = None,
    rate: float | None = None,
    noise_multiplier: float | None = None,
    delta: float = 0.05,
    seed: int = 0,
    classes: Sequence[ClassName] | None = None,
    divide_by: float = 1.0,
    repeats: str | None = None,
    loss: LossName | None = None,
    draws: int = 0,
    per_class: bool = False,
    class_weight: ClassWeights | None = None,
    groups: Column | None = None,
    backbone: str | os.PathLike[str] | None = None,
    backbone_size: int | None = None,
    ignore: Sequence[str] = (),
    assume: str | Sequence[str] = (),
    kinds: Mapping[str, str] | None = None,
    decimal: str | None = None,
) -> Certification:
    """Train a model in a way that allows a tight proof, and prove upper bounds on its error.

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
            `"picked"` sets none aside, and learns from the few that it picks, which suits data
            with little noise. `"init"` and `"private"` (by DP-SGD) learn from all the examples
            that the bound is on.
        prefix_fraction: The share of the data that is used freely, and is in no bound. It is 0.5
            for `"prefix"`. The other kinds have none, unless the preprocessing needs a small one.
        epochs: How long to train, or for `"picked"` how long in each round. By default it follows
            from the number of examples.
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
    if uses_other_backend():
        return call_on(TENSORFLOW, train, **locals())
    options = TrainingOptions(prior_kind, prefix_fraction, epochs, rate, noise_multiplier)
    if x is None:
        raise UserError(
            "Give the data as x and y. To have a network built for it, call train(None, x, y)."
        )
    data = annotated(ignoring(x, ignored_names(ignore, groups), must_exist=True))
    request = Request(
        loss=loss_named(loss),
        delta=delta,
        seed=seed,
        classes=classes,
        divide_by=divide_by,
        repeats=repeats,
        groups=groups,
        assume=words_given(assume),
        table_options=TableOptions(kinds or {}, decimal),
        draws=draws,
        per_class=per_class,
    )
    front = starting_model.backbone_named(backbone, backbone_size, model, divide_by)

    # 1. Settle the architecture, and the way to learn.
    start = _Start(model, data, y, options, request, learner_named(options.prior_kind))
    if model is None:
        start = _with_built_network(start, front)
    given = KerasPredictor(start.model, loss=request.loss)
    if model is not None:  # a built network has placeholders for its vocabularies already
        given = starting_model.runnable(given)
    if options.prior_kind == "picked" and is_head_on_features(given):
        start = start._replace(learner=PickedHeadLearner)

    # 2. Split delta among the learner's claims.
    plan = request.plan(given, start.learner.claims)

    # 3. Read the data, split it, and check it.
    intake = start.request.intake(given, InputFormat(table=start.layout))
    examples = intake.examples(start.x, start.y, "The data", groups)
    plan.require_covered(examples)
    originals = Originals()
    if model is not None and not given.graph.vocabularies:  # those cannot run before training
        originals.compare("model", model, given, examples)
    options = start.learner.options_for(given, examples, start.options)
    # A network that was built from a prefix fills that prefix's gaps already.
    is_built = model is None and options.has_prefix
    ready = given if is_built else start.learner.ready_for(given, examples, options, plan.seed)
    learner = start.learner(ready, examples, options, plan.seed, repeats)
    learner.is_built = is_built
    require_answered(TrainingChecks.of(learner.sample).about_training_data(), plan.assumed)
    require_answered(about_frozen_parts(start.model), plan.assumed)

    # 4. Learn, and prove the claims.
    if class_weight is not None:
        learner.loss = weighted_loss(learner, class_weight, intake.reading.classes)
    learnt = learner.learn(plan, intake.reading, [assumptions.FIXED_TRAINING, *start.assumptions])
    result = result_of(learner, learnt, plan, intake.reading)
    result.details["hashes"]["architecture"] = given.digest
    result.details.update(originals.details)
    return result.noting(intake.notes + originals.notes).announced()


def learner_named(prior_kind: str) -> type[Learner]:
    """Return the class that learns for this value of `prior_kind`."""
    learner: type[Learner] = pkgutil.resolve_name(LEARNERS[prior_kind])
    return learner


def result_of(
    learner: Learner, learnt: Proved, plan: DeltaPlan, input_format: InputFormat
) -> Certification:
    """Return what a learner proved as a result, with the record of its training and the notes."""
    sample, examples = learner.sample, learner.examples
    training = dataclasses.asdict(learner.options)
    training |= {"prefix": learner.prefix.unit_count, **learnt.training}
    if learner.is_built:
        training["built"] = True
    if learner.loss.class_weights:
        training["class_weight"] = [float(weight) for weight in learner.loss.class_weights]
    details = details_of(learnt.model, examples, plan, input_format, [sample])
    details |= {"training": training, **learnt.details}

    sample_name = "prior" if learner.prefix else learner.options.prior_kind
    notes = data_warnings.about_samples({sample_name: sample})
    notes += about_columns(examples, input_format.columns)
    notes += about_lone_labels(examples, input_format.classes)
    notes += data_warnings.about_gaps(learnt.model, sample.examples)
    survey = Survey(
        learnt.scored, sample.examples, sample.examples, learnt.model, input_format.classes
    )
    notes += survey.about_rare_classes()
    return Certification.of(
        learnt.certificates, learnt.posteriors, learnt.caveats, notes, details, learnt.networks
    )


class _Start(NamedTuple):
    """Training starts from these. Building a network for the user changes several of them."""

    model: keras.Model
    x: Annotated
    y: Any
    options: TrainingOptions
    request: Request
    learner: type[Learner]
    layout: TableLayout | None = None
    assumptions: Sequence[str] = ()


def _with_built_network(start: _Start, backbone: Backbone | None) -> _Start:
    """Return the start with a network of ours for the data, and the learner that trains it."""
    request, options = start.request, start.options
    built = starting_model.build(
        start.x.inputs,
        start.y,
        request.groups,
        request.classes,
        request.loss,
        options,
        request.seed,
        backbone,
        request.table_options,
    )
    x, y = built.data
    return _Start(
        built.model,
        dataclasses.replace(start.x, inputs=x),
        y,
        built.options,
        dataclasses.replace(request, classes=built.classes),
        BlendLearner if built.is_blend else start.learner,
        built.layout,
        built.assumptions,
    )
