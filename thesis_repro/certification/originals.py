"""Set the TensorFlow copies of a user's models beside their originals on JAX or PyTorch.

Two backends round differently, so a copy is not quite its original. A bound that adds noise to the
weights, or trains them, is on the copy. A bound that only runs the model is on both: an example
has the larger of their two losses, which is itself a loss that was fixed without the examples.
"""

import dataclasses
from collections.abc import Callable
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from thesis_repro.backends import models
from thesis_repro.backends.child import call_on
from thesis_repro.backends.choice import TENSORFLOW, backend_in_words, served_backend
from thesis_repro.bounds.ledger import Ledger
from thesis_repro.certification import assumptions
from thesis_repro.certification.pac_bayes.given_priors import shared_layer
from thesis_repro.data.examples import Examples
from thesis_repro.errors import UserError, counted, quoted
from thesis_repro.metrics.evaluation import Scorer
from thesis_repro.networks import compat
from thesis_repro.predictors.keras_model import KerasPredictor
from thesis_repro.store.files import Document
from thesis_repro.wording import argument

_MOST_TRAINING_ROWS = 2000
# The two may differ by this share of the largest score. A GPU multiplies with 10 bits by default.
_ROUNDING, _ROUNDING_IN_HALF_PRECISION = 0.01, 0.05


class Originals:
    """This holds the originals of one call's models. For a user of TensorFlow it is idle."""

    def __init__(self) -> None:
        self._backend = served_backend()
        self._pairs: dict[str, _Pair] = {}

    def compare(
        self, role: str, given: keras.Model, copy: KerasPredictor, examples: Examples
    ) -> None:
        """Refuse a copy unless it computes what its original does, on rows spread over the data.

        Args:
            role: The argument that the model was given as: first "model", then "init" or "prior".
            given: The model as it arrived in this process.
            copy: The predictor that was made from it.
            examples: The user's data.
        """
        if not self._backend:
            return
        # A command has opened the user's files on TensorFlow, so there the original is the guest.
        if given not in models.ORIGINALS:
            models.ORIGINALS[given] = call_on(self._backend, models.Runner, given)
        pair = self._pairs[role] = _Pair(role, self._backend, models.ORIGINALS[given], copy)
        if role != "model":
            self._require_unshared(role)
        count = min(len(examples), _MOST_TRAINING_ROWS)
        some = examples.subset(np.linspace(0, len(examples) - 1, count).astype(int))
        pair.require_running(some)
        scorer = copy.scorer(some)
        for part in map(some.subset, some.chunks(scorer.chunk)):
            pair.scores(scorer, part)

    def runner(self, role: str) -> Callable[[Examples], tf.Tensor] | None:
        """Return a function that gives the outputs of this model's original, if it has one."""
        return self._pairs[role].outputs_of_original if role in self._pairs else None

    def all_scores(self, role: str, scorer: Scorer, part: Examples) -> list[np.ndarray]:
        """Return the scores of the copy that `scorer` runs, and then those of any original."""
        if role not in self._pairs:
            return [np.asarray(scorer.scores(part))]
        return list(self._pairs[role].scores(scorer, part))

    def worse_scorer(self, role: str, copy: KerasPredictor, examples: Examples) -> Scorer:
        """Return a scorer that takes each example's scores from the network that loses more."""
        scorer = copy.scorer(examples)
        if role not in self._pairs:
            return scorer

        def scores(part: Examples) -> np.ndarray:
            own, original = self.all_scores(role, scorer, part)
            is_worse = copy.loss.each(own, part.labels()) > copy.loss.each(original, part.labels())
            return np.where(is_worse[:, None], own, original)

        return Scorer(scores, scorer.chunk)

    def covering_both(self, ledger: Ledger) -> Ledger:
        """Return the ledger of a bound for which both the original and the copy are run."""
        if not self._backend:
            return ledger
        on_copy = assumptions.on_copy(self._backend)
        others = [text for text in ledger.assumptions if text != on_copy]
        return dataclasses.replace(ledger, assumptions=others).adding(
            assumptions=[assumptions.on_original_and_copy(self._backend)], certified="both"
        )

    @property
    def details(self) -> Document:
        """A result records on how many rows each copy was compared, and how close it came."""
        compared = {
            role: {"rows": pair.rows, "largest_difference": pair.largest_difference}
            for role, pair in self._pairs.items()
        }
        return {"copies": compared} if compared else {}

    @property
    def notes(self) -> list[str]:
        """This note tells the user that there is a copy, and how close it is."""
        if "model" not in self._pairs:
            return []
        pair = self._pairs["model"]
        return [
            f"Your model runs on {backend_in_words(pair.backend)}, and these bounds need "
            f"TensorFlow, so it was copied. On {counted(pair.rows, 'row')} of your data, the "
            f"copy's outputs differ from the model's by at most {pair.largest_difference:.1g}. "
            "The assumptions say which of the two each bound is on."
        ]

    def _require_unshared(self, role: str) -> None:
        """Refuse a prior whose original shares a layer with the model, which no copy shows."""
        trained = self._pairs["model"].original.trainable_layers()
        for identity, name in self._pairs[role].original.trainable_layers().items():
            if identity in trained:
                raise UserError(shared_layer(role, quoted(name)))


@dataclasses.dataclass
class _Pair:
    """A pair is an original with its copy, and with what comparing them has found so far."""

    role: str
    backend: str
    original: models.Runner
    copy: KerasPredictor
    rows: int = 0
    largest_difference: float = 0.0
    largest_score: float = 0.0

    def require_running(self, examples: Examples) -> None:
        """Refuse a copy that fails where the original runs, as a layer in jax.numpy does."""
        first = examples.subset(slice(2))
        try:
            self.copy.outputs(first.inputs(slice(None)))
        except Exception as error:
            self.outputs_of_original(first)  # if this fails too, the backend is not to blame
            name = self.copy.original.name
            raise UserError(models.cannot_travel(name, TENSORFLOW, error)) from error

    def scores(self, scorer: Scorer, part: Examples) -> tuple[np.ndarray, np.ndarray]:
        """Return the scores of the copy and of the original, if only rounding parts them."""
        own = np.asarray(scorer.scores(part))
        original = np.asarray(self.copy.guarded(self.outputs_of_original, len(part)).scores(part))
        sizes = np.abs(original)
        self.largest_score = sizes.max(initial=self.largest_score, where=np.isfinite(sizes))
        is_same = (own == original) | (np.isnan(own) & np.isnan(original))
        with np.errstate(invalid="ignore"):
            differences = np.where(is_same, 0, np.abs(own - original)).max(axis=1)
        is_close = differences <= self._rounding() * self.largest_score  # a lone NaN fails
        if not is_close.all():
            place = int(np.argmin(is_close))
            raise UserError(self._mismatch(int(part.rows[place]), float(differences[place])))
        self.rows += len(part)
        self.largest_difference = max(self.largest_difference, float(differences.max()))
        return own, original

    def outputs_of_original(self, part: Examples) -> tf.Tensor:
        """Return what the original gives for these examples, on its own backend."""
        structure = compat.input_structure(self.copy.model)
        inputs: Any = tf.nest.pack_sequence_as(structure, part.inputs(slice(None)))
        outputs = self.original.outputs(models.as_plain(inputs))
        return tf.cast(outputs, self.copy.model.outputs[0].dtype)

    def _rounding(self) -> float:
        layers = compat.parts_of(self.copy.model)
        is_half = any("16" in str(layer.compute_dtype) for layer in layers)
        return _ROUNDING_IN_HALF_PRECISION if is_half else _ROUNDING

    def _mismatch(self, row: int, difference: float) -> str:
        return (
            f"These bounds need a copy of {argument(self.role)} on TensorFlow, and the copy of "
            f"{quoted(self.copy.original.name)} does not compute what it does on "
            f"{backend_in_words(self.backend)}: for row {row} (counting from 0) an output differs "
            f"by {difference:.2g}. Make the get_config() of each layer of your own complete, and "
            f"let no layer depend on the backend. Or give {argument('holdout')} alone, which "
            "needs no copy."
        )
