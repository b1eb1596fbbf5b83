"""A vocabulary takes no noise, so it must be the prior's, and owe the bound's examples nothing."""

from typing import Any

from thesis_repro.data.examples import Examples
from thesis_repro.errors import Uncertifiable, UserError
from thesis_repro.networks.building.adaptation import is_shaped_by
from thesis_repro.networks.graph import vocabularies
from thesis_repro.networks.graph.model_graph import layer_label
from thesis_repro.predictors.keras_model import KerasPredictor
from thesis_repro.wording import argument

IF_KNOWN = "If you knew it before you saw the data, set layer.trainable = False."


def vouched_for(classifier: KerasPredictor, examples: Examples) -> list[Any]:
    """The frozen layers with a vocabulary. Refuses one that shows that it saw these examples."""
    kept = [layer for layer in classifier.graph.vocabularies if not vocabularies.is_learnt(layer)]
    for layer in kept:
        if is_shaped_by(classifier, layer, examples, examples.subset(slice(0))):
            raise Uncertifiable(
                f"Layer {layer_label(layer)} is frozen, but was adapted on these examples. Leave "
                "it trainable, and `train` adapts it on a prefix."
            )
    return kept


def require_priors_vocabularies(
    kind: str, classifier: KerasPredictor, source: KerasPredictor | None, examples: Examples
) -> list[Any]:
    """Returns the layers that rest on the user's word alone."""
    own = classifier.graph.vocabularies
    if source and source.hashes.get("vocabularies") != classifier.hashes.get("vocabularies"):
        raise Uncertifiable(
            f"The model and {argument(kind)} differ in a vocabulary. Give both the same."
        )
    if kind == "prior":
        return [layer for layer in own if not vocabularies.is_learnt(layer)]
    # People adapt these layers on their data before they save the initial weights.
    for layer in filter(vocabularies.is_learnt, own):
        raise Uncertifiable(
            f"Layer {layer_label(layer)} has a vocabulary or bins that may come from the data. "
            f"Let `train` adapt it on a prefix, or adapt it on {argument('prior_rows')} and give "
            f"{argument('prior')}. " + IF_KNOWN
        )
    return vouched_for(classifier, examples)


def require_own_rows(source: KerasPredictor, everything: Examples, own: Examples) -> None:
    for layer in source.graph.vocabularies:
        if is_shaped_by(source, layer, everything, own):
            raise UserError(
                f"The prior's layer {layer_label(layer)} has a vocabulary or bins that the other "
                f"examples shaped. Adapt it on {argument('prior_rows')} alone. "
                f"{IF_KNOWN * layer.trainable}"
            )
