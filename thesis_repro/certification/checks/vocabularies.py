"""Check a model's vocabularies and bins.

They take no noise. So each must be the prior's, and owe nothing to the examples of the bound.
"""

import keras

from thesis_repro.data.examples import Examples
from thesis_repro.errors import Uncertifiable, UserError
from thesis_repro.networks.building.adaptation import is_shaped_by
from thesis_repro.networks.graph.model_graph import layer_label
from thesis_repro.networks.graph.vocabularies import is_learnt
from thesis_repro.predictors.keras_model import KerasPredictor
from thesis_repro.wording import argument

IF_KNOWN = "If you knew it before you saw the data, set layer.trainable = False."


def vouched_for(classifier: KerasPredictor, examples: Examples) -> list[keras.layers.Layer]:
    """Return the frozen layers with a vocabulary, and refuse any that these examples shaped."""
    frozen = _frozen_vocabularies(classifier)
    no_examples = examples.subset(slice(0))
    for layer in frozen:
        if is_shaped_by(classifier, layer, examples, no_examples):
            raise Uncertifiable(
                f"Layer {layer_label(layer)} is frozen, but was adapted on these examples, which "
                "the bound does not allow for. Leave it trainable, and `train` adapts it on the "
                "rows that it learns from."
            )
    return frozen


def require_priors_vocabularies(
    kind: str, classifier: KerasPredictor, source: KerasPredictor | None, examples: Examples
) -> list[keras.layers.Layer]:
    """Refuse a vocabulary that the prior cannot vouch for. Return those left to the user's word.

    Args:
        kind: The kind of prior: "zero", "init" or "prior".
        classifier: The model.
        source: The model that the prior comes from, or None for a prior at zero.
        examples: The examples of the bound.
    """
    if source and source.hashes.get("vocabularies") != classifier.hashes.get("vocabularies"):
        raise Uncertifiable(
            f"The model and {argument(kind)} differ in a vocabulary. Build both with the same one."
        )
    if kind == "prior":
        return _frozen_vocabularies(classifier)
    # People adapt these layers on their data before they save the initial weights.
    for layer in classifier.graph.vocabularies:
        if is_learnt(layer):
            raise Uncertifiable(
                f"Layer {layer_label(layer)} has a vocabulary or bins that may come from the "
                "data, which the bound does not allow for. Let `train` adapt it, or adapt it on "
                f"{argument('prior_rows')} and give {argument('prior')}. {IF_KNOWN}"
            )
    return vouched_for(classifier, examples)


def require_own_rows(source: KerasPredictor, everything: Examples, own: Examples) -> None:
    """Refuse a prior with a vocabulary that was shaped by more examples than its `own`."""
    for layer in source.graph.vocabularies:
        if is_shaped_by(source, layer, everything, own):
            message = (
                f"The prior's layer {layer_label(layer)} has a vocabulary or bins that other "
                f"examples shaped, besides the prior's own. Adapt it on {argument('prior_rows')} "
                "alone."
            )
            if layer.trainable:
                message += f" {IF_KNOWN}"
            raise UserError(message)


def _frozen_vocabularies(classifier: KerasPredictor) -> list[keras.layers.Layer]:
    return [layer for layer in classifier.graph.vocabularies if not is_learnt(layer)]
