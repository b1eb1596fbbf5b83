"""This module measures the losses of the model that a new one is compared with."""

import numpy as np

from thesis_repro.certification.held_out_set import HeldOutSet
from thesis_repro.errors import UserError
from thesis_repro.metrics.loss import Loss
from thesis_repro.predictors.protocol import Asked
from thesis_repro.wording import argument


def read_other_model(model: object, holdout: object, asked: Asked, new: HeldOutSet) -> HeldOutSet:
    """Return the same test set as the other model reads it. That model makes its own decisions."""
    classes = asked.classes
    if classes is None and asked.loss.name.startswith("costs"):
        classes = new.intake.reading.classes  # the costs are in the order of these
    asked = asked._replace(classes=classes, needs=frozenset({"decisions"}))
    try:
        return HeldOutSet.read(model, holdout, asked, new.request)
    except UserError as error:
        raise UserError(f"In {argument('against')}: {error}") from error


def losses_of_other_model(old: HeldOutSet, loss: Loss) -> tuple[np.ndarray, list[str]]:
    """Return the other model's loss on each example, with a note if some had no prediction.

    A tie or a gap counts as no loss here. To call it an error would flatter the new model.
    """
    examples, predictor = old.examples, old.predictor
    loss.require_outputs(predictor.classes)
    scorer = predictor.scorer(examples)
    losses = np.zeros(len(examples))
    unknown = 0
    for rows in examples.chunks(scorer.chunk):
        part = examples.subset(rows)
        scores = np.asarray(scorer.scores(part))
        is_unknown = np.isnan(scores).any(axis=1) | loss.is_tied(scores)
        losses[rows] = np.where(is_unknown, 0.0, loss.each(scores, part.labels()))
        unknown += int(is_unknown.sum())
    notes = []
    if unknown:
        notes.append(
            f"The other model has a tie or no prediction in {unknown:,} of the rows. It "
            "counts as right there, so that the comparison cannot flatter the new model."
        )
    return losses, notes
