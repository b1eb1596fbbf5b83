"""Shows that every number which reaches a model's output is noisy, the prior's, or input.

It goes by the traced computation, since a list of layers does not tell where weights are used.
"""

from collections.abc import Sequence
from typing import NamedTuple

import keras
import numpy as np

from thesis_repro.errors import Uncertifiable, UserError, first_line
from thesis_repro.networks import compat
from thesis_repro.networks.backbone import Backbone
from thesis_repro.networks.graph import model_graph, vocabularies
from thesis_repro.networks.graph.model_graph import layer_label
from thesis_repro.networks.graph.purity import close
from thesis_repro.networks.graph.tracing import Constant, reads_of
from thesis_repro.networks.scattering import Scattering2D
from thesis_repro.predictors.caveats import describe
from thesis_repro.predictors.keras_model import KerasPredictor
from thesis_repro.wording import argument

# Up to these sizes, whole numbers are shapes and axes, and single numbers are part of the design.
_MOST_AXES, _MOST_SCALARS = 12, 16


class Account(NamedTuple):
    """The numbers of a model that are not weights, and so can take no noise."""

    constants: list[Constant]
    arrays: list[Constant]  # those with room for something learnt

    @property
    def assumed(self) -> list[Constant]:
        """What must never have seen the data. A backbone's weights stand here as their hash."""
        return [*self.arrays, *(each for each in self.constants if type(each.layer) is Backbone)]


def account_for(classifier: KerasPredictor, inputs: Sequence[np.ndarray]) -> Account:
    """Refuses a model that reads anything but its inputs, constants and each layer's weights."""
    classifier.probe(inputs)
    if classifier.flaw:
        raise Uncertifiable(classifier.flaw)
    for layer in classifier.graph.layers:
        holds = any(isinstance(part, vocabularies.KINDS) for part in compat.parts_of(layer))
        if holds and not vocabularies.has_vocabulary(layer):
            raise Uncertifiable(
                f"Layer {layer_label(layer)} has a vocabulary or bins inside it, which cannot be "
                "checked. Put Keras's own layer directly in the model, or certify with "
                f"{argument('holdout')}."
            )
    try:
        reads = reads_of(classifier.graph, inputs)
    except Exception as error:
        raise Uncertifiable(f"The model cannot be traced: {first_line(error)}") from error
    for layer in reads.strays.values():
        raise Uncertifiable(
            f"{layer_label(layer)} uses weights that are tied to another layer, or are not among "
            "the model's weights, so noise would miss them. To share weights, call one layer twice."
        )
    for layer, operation in reads.opaque:
        raise Uncertifiable(
            f"Layer {layer_label(layer)} runs {operation}, which may read numbers that the trace "
            "does not show. Write it with TensorFlow's own stateless operations."
        )
    scalars, arrays, fronts = {}, [], []
    for layer, value in reads.constants:
        distinct, is_whole = np.unique(value), value.dtype.kind in "iub"
        if type(layer) in (Scattering2D, Backbone):
            fronts.append(Constant(layer, value))
        elif len(distinct) > 1 and (not is_whole or value.size > _MOST_AXES):
            arrays.append(Constant(layer, value))
        elif distinct.size and not is_whole and float(distinct[0]) not in (-1, 0, 1):
            scalars[float(distinct[0])] = Constant(layer, distinct)
    constants = [*arrays, *fronts, *scalars.values()]
    if len(scalars) > _MOST_SCALARS:
        arrays.append(Constant([*scalars.values()][-1].layer, np.array([*scalars])))
    return Account(constants, arrays)


def require_no_copied_weights(account: Account, layers: Sequence[keras.layers.Layer]) -> None:
    """Saving and loading turns a weight that is used outside its layer into a constant."""
    for constant in account.arrays:
        entries = np.sort(constant.value, axis=None)
        for layer in layers:
            arrays = (
                array for array in model_graph.weights_of(layer) if array.size == entries.size
            )
            if any(np.array_equal(np.sort(array, axis=None), entries) for array in arrays):
                raise Uncertifiable(
                    f"{describe(constant)} is a copy of weights of {layer_label(layer)}, and takes "
                    "no noise. To share weights, call one layer twice."
                )


def require_own_numbers(
    prior: KerasPredictor, model: KerasPredictor, inputs: Sequence[np.ndarray]
) -> None:
    """A clone of a model with tied weights goes on reading them, and so learns when it does."""
    try:
        reads = reads_of(prior.graph, inputs)
    except Exception:
        return  # it then gets no PAC-Bayes bound, and its hold-out bound rests on the user's word
    own = [*map(compat.raw, vocabularies.other_weights(prior.original))]
    for weight in map(compat.raw, vocabularies.other_weights(model.original)):
        value = np.array(weight)
        is_copied = any(np.array_equal(value, each.value) for each in reads.constants)
        if not (is_copied or id(weight.handle) in reads.strays):
            continue
        if len(np.unique(value)) > 1 and not any(np.array_equal(value, w) for w in own):
            raise UserError(
                f"{argument('prior')} reads the model's trained weights, as a clone of a model "
                "with tied weights does. Build it afresh."
            )


def require_priors_constants(account: Account, priors: Account | None, kind: str) -> None:
    """A prior at zero has no constants of its own, so it can vouch for no array."""
    if priors is None:
        for constant in account.arrays:
            raise Uncertifiable(
                f"{describe(constant)} takes no noise, and may have been learnt. Make it a weight "
                f"of a layer, or give {argument('init')}, the model from before training, to show "
                "that it was there from the start."
            )
        return
    known = {(value.shape, value.tobytes()) for _, value in priors.constants}
    for constant in account.constants:
        if (constant.value.shape, constant.value.tobytes()) not in known:
            raise Uncertifiable(
                f"{describe(constant)} takes no noise, and {argument(kind)} does not have it. "
                "Make it a weight of a layer, or give both models the same constants."
            )


def require_priors_behaviour(
    classifier: KerasPredictor, source: KerasPredictor, inputs: Sequence[np.ndarray], kind: str
) -> None:
    """Whatever the trace missed would still show here."""
    if not close(classifier.outputs_with_weights_of(source, inputs), source.outputs(inputs)):
        raise Uncertifiable(
            f"With the weights of {argument(kind)}, the model does not compute what "
            f"{argument(kind)} computes, so they differ in more than weights. Build both in the "
            "same way."
        )
