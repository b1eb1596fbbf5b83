"""Bound any model that can be run, by a surrogate's bound plus how often the two disagree."""

from collections.abc import Callable
from typing import NamedTuple

import keras
import numpy as np

from thesis_repro.bounds.certificate import Certificate
from thesis_repro.bounds.ledger import Ledger
from thesis_repro.certification import assumptions
from thesis_repro.certification.checks import data_warnings
from thesis_repro.certification.learners.architecture import initial_model
from thesis_repro.certification.learners.options import TrainingOptions
from thesis_repro.certification.learners.prefix import PrefixLearner
from thesis_repro.certification.learners.starting_model import ready_for, runnable
from thesis_repro.certification.originals import Originals
from thesis_repro.data.arguments import held_out_sample, prefix_split
from thesis_repro.data.duplicates import Sample
from thesis_repro.data.examples import Examples
from thesis_repro.data.labels import CLASSES
from thesis_repro.data.model_inputs import fitted_to
from thesis_repro.errors import UserError
from thesis_repro.metrics.evaluation import Scored
from thesis_repro.metrics.quantities import bound_by_disagreement
from thesis_repro.networks.building.default_network import default_network
from thesis_repro.networks.training import require_finite
from thesis_repro.predictors.keras_model import KerasPredictor
from thesis_repro.wording import argument

_OPTIONS = TrainingOptions("prefix", prefix_fraction=0.7)


class Compared(NamedTuple):
    """A comparison gives the model's certificate, the surrogate, and their notes."""

    certificate: Certificate
    surrogate: KerasPredictor
    caveats: list[str]
    notes: list[str]


def unlabelled_sample(
    model: KerasPredictor,
    unlabelled: Examples,
    training: Examples,
    repeats: str | None,
    allow_overlap: bool,
) -> Sample:
    """Return the unlabelled inputs with their copies marked.

    The model's own answers stand in for the labels, which near-copies are expected to share.
    """
    model.loss.excess(*np.zeros((2, 1, model.classes)))  # a loss without one is refused now

    if unlabelled.digest_of_inputs == training.digest_of_inputs:
        raise UserError(
            "The unlabelled inputs are the training inputs. Give inputs that the model never saw."
        )

    def answered(examples: Examples) -> Examples:
        if model.loss.task != CLASSES:
            return examples.labelled(np.zeros((len(examples.y), 1)))
        return examples.labelled(Scored.of(model.scorer(examples), None, examples).named)

    return held_out_sample(
        answered(unlabelled), answered(training), repeats, allow_overlap, "unlabelled"
    )


def compare(
    model: KerasPredictor,
    given: keras.Model | None,
    examples: Examples,
    unlabelled: Sample,
    seed: int,
    open_ledger: Callable[[Sample], Ledger],
    originals: Originals,
) -> Compared:
    """Train a surrogate, and return the bound that its disagreement gives for the model.

    The surrogate learns from a prefix alone. Of the model it takes at most the architecture.
    """
    learner, noted = _learner(model, given, examples, seed, unlabelled.repeats)
    architecture = learner.architecture
    trained = learner.prior_model()
    require_finite(trained.get_weights(), f"the size of the inputs (see {argument('divide_by')})")
    surrogate = KerasPredictor(trained, loss=model.loss)
    rest = learner.sample
    losses = Scored.of(surrogate.scorer(rest.examples), model.loss, rest.examples).losses
    caveats = [*dict.fromkeys(model.caveats + architecture.caveats)]
    ledger = learner.paying_for_sizes(originals.covering_both(open_ledger(rest))).adding(
        hashes={
            "model": model.digest,
            "surrogate": surrogate.digest,
            "unlabelled": unlabelled.examples.digest_of_inputs,
            **model.backbone_hashes,
            **{f"surrogate_{name}": digest for name, digest in architecture.hashes.items()},
        },
        assumptions=[assumptions.UNLABELLED, assumptions.FIXED_SURROGATE, *caveats],
        covers="model",
        prefix=len(learner.prefix),
    )
    gaps = _gaps(model, surrogate, unlabelled, originals)
    certificate = bound_by_disagreement(ledger, (rest, losses), (unlabelled, gaps), seed)
    noted += data_warnings.about_samples({"unlabelled": unlabelled, "surrogate": rest})
    return Compared(certificate, surrogate, caveats, noted)


def _gaps(
    model: KerasPredictor, surrogate: KerasPredictor, sample: Sample, originals: Originals
) -> np.ndarray:
    """Return for each input the most that the model can lose beyond the surrogate."""
    inputs = sample.examples
    views = inputs, fitted_to(inputs, surrogate.specs, "For the surrogate, the unlabelled data")
    own, other = model.scorer(views[0]), surrogate.scorer(views[1])
    gaps = np.ones(len(inputs.y))
    for rows in inputs.chunks(min(own.chunk, other.chunk)):
        theirs = other.scores(views[1].subset(rows))
        versions = originals.all_scores("model", own, views[0].subset(rows))
        excesses = [model.loss.excess(scores, theirs) for scores in versions]
        gaps[inputs.rows[rows]] = np.max(excesses, axis=0)
    return gaps


def _learner(
    model: KerasPredictor,
    given: keras.Model | None,
    examples: Examples,
    seed: int,
    repeats: str | None,
) -> tuple[PrefixLearner, list[str]]:
    """Return the learner of the surrogate, with a note if its architecture is not the model's."""
    prefix = prefix_split(examples, _OPTIONS.prefix_size(len(examples)), seed)[0]

    def checked(network: keras.Model) -> PrefixLearner:
        own = runnable(KerasPredictor(network, "The surrogate", model.loss))
        if own.classes != model.classes or len(own.specs) != len(model.specs):
            raise UserError(
                f"The surrogate has {len(own.specs)} inputs and {own.classes} scores, where the "
                f"model has {len(model.specs)} and {model.classes}. Give one with the model's "
                "inputs and outputs."
            )
        seen = fitted_to(examples, own.specs, "For the surrogate, the data")
        return PrefixLearner(ready_for(own, prefix), seen, _OPTIONS, seed, repeats)

    if given is not None:
        return checked(given), []
    # The model may have learnt in any of its arrays, so none of them is taken on trust.
    try:
        if model.flaw:
            raise UserError(model.flaw)
        found = checked(initial_model(model, seed))
        if not found.architecture.caveats:
            return found, []
        reason = (
            "It has frozen weights or constant arrays. If those never saw this data, give the "
            "model itself"
        )
    except UserError as error:
        reason = (
            f"{str(error).split('. ')[0].rstrip('.')}. For a tighter bound, give a similar "
            "architecture"
        )
    note = (
        "The surrogate is a plain network, because your model cannot be trained again from fresh "
        f"weights. {reason}"
    )
    plain = default_network(prefix, model.classes, model.loss, by_name=False)
    return checked(plain), [f"{note} as {argument('surrogate')}."]
