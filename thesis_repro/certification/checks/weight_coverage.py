"""Show that every number which reaches a model's output is noisy, the prior's, or an input.

This goes by the traced computation, since a list of layers does not tell where weights are used.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import keras
import numpy as np
import tensorflow as tf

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

_MOST_AXES = 12  # up to so many whole numbers in one array are taken for a shape or for axes
_MOST_SCALARS = 16  # up to so many single numbers are taken for a part of the design


class Account(NamedTuple):
    """An account lists the numbers of a model that are not weights, and so can take no noise.

    Attributes:
        constants: All of them, which a prior must have too.
        arrays: Those with room for something learnt.
    """

    constants: list[Constant]
    arrays: list[Constant]

    @property
    def assumed(self) -> list[Constant]:
        """These must never have seen the data. A backbone's weights stand here as their hash."""
        backbones = [each for each in self.constants if type(each.layer) is Backbone]
        return [*self.arrays, *backbones]


def account_for(classifier: KerasPredictor, inputs: Sequence[np.ndarray]) -> Account:
    """Trace a model on these inputs, and return the account of its constants.

    Raises:
        Uncertifiable: If it reads anything but its inputs, constants and each layer's own weights.
    """
    classifier.probe(inputs)
    if classifier.flaw:
        raise Uncertifiable(classifier.flaw)
    for layer in classifier.graph.layers:
        _require_no_hidden_vocabulary(layer)
    try:
        reads = reads_of(classifier.graph, inputs)
    except Exception as error:
        raise Uncertifiable(
            "The model cannot be traced by TensorFlow, so the weights that it uses cannot be "
            f"checked: {first_line(error)}"
        ) from error
    if reads.strays:
        layer = next(iter(reads.strays.values()))
        raise Uncertifiable(
            f"{layer_label(layer)} uses weights that are tied to another layer, or are not among "
            "the model's weights. The bound must put noise on every weight, and would miss "
            "these. To share weights, call one layer twice."
        )
    if reads.opaque:
        layer, operation = reads.opaque[0]
        raise Uncertifiable(
            f"Layer {layer_label(layer)} runs {operation}, which may hide learnt numbers from the "
            "check of the model's weights. Write it with TensorFlow's own stateless operations."
        )
    return _account_of(reads.constants)


def _require_no_hidden_vocabulary(layer: keras.layers.Layer) -> None:
    """Refuse a layer that wraps one of Keras's layers with a vocabulary or bins."""
    holds_one = any(isinstance(part, vocabularies.KINDS) for part in compat.parts_of(layer))
    if holds_one and not vocabularies.has_vocabulary(layer):
        raise Uncertifiable(
            f"Layer {layer_label(layer)} has a vocabulary or bins inside it, which cannot be "
            "checked. Put Keras's own layer directly in the model, or certify with "
            f"{argument('holdout')}."
        )


def _account_of(traced: Iterable[Constant]) -> Account:
    """Sort a trace's constants by kind, leaving out shapes, axes, and the numbers -1, 0 and 1."""
    arrays = []
    fixed_layers = []
    scalars = {}
    for layer, value in traced:
        distinct = np.unique(value)
        is_whole = value.dtype.kind in "iub"
        if type(layer) in (Scattering2D, Backbone):
            fixed_layers.append(Constant(layer, value))
        elif len(distinct) > 1 and (not is_whole or value.size > _MOST_AXES):
            arrays.append(Constant(layer, value))
        elif distinct.size and not is_whole and float(distinct[0]) not in (-1, 0, 1):
            scalars[float(distinct[0])] = Constant(layer, distinct)
    constants = [*arrays, *fixed_layers, *scalars.values()]
    if len(scalars) > _MOST_SCALARS:
        # So many single numbers have as much room for something learnt as an array has.
        last_layer = list(scalars.values())[-1].layer
        arrays.append(Constant(last_layer, np.array(list(scalars))))
    return Account(constants, arrays)


def require_no_copied_weights(account: Account, layers: Sequence[keras.layers.Layer]) -> None:
    """Refuse a constant that has the entries of a weight of these layers, in any order.

    Saving and loading turns a weight that is used outside its layer into such a constant.
    """
    for constant in account.arrays:
        for layer in layers:
            weights = model_graph.weights_of(layer)
            if any(_have_same_entries(array, constant.value) for array in weights):
                raise Uncertifiable(
                    f"{describe(constant)} is a copy of weights of {layer_label(layer)}. The "
                    "bound must put noise on every weight, and would miss this copy. To share "
                    "weights, call one layer twice."
                )


def _have_same_entries(first: np.ndarray, second: np.ndarray) -> bool:
    if first.size != second.size:
        return False
    return np.array_equal(np.sort(first, axis=None), np.sort(second, axis=None))


def require_own_numbers(
    prior: KerasPredictor, model: KerasPredictor, inputs: Sequence[np.ndarray]
) -> None:
    """Refuse a prior that reads the model's trained weights.

    A clone of a model with tied weights goes on reading them, and so learns when the model does.
    """
    try:
        reads = reads_of(prior.graph, inputs)
    except Exception:
        return  # it then gets no PAC-Bayes bound, and its hold-out bound rests on the user's word
    priors_weights = [compat.raw(each) for each in vocabularies.other_weights(prior.original)]
    for weight in vocabularies.other_weights(model.original):
        variable = compat.raw(weight)
        value = np.array(variable)
        is_copied = any(np.array_equal(value, each.value) for each in reads.constants)
        # Values are compared, since a model from another backend arrives with new variables.
        is_tied = any(_holds(handle, value) for handle in reads.stray_handles)
        if not (is_copied or is_tied):
            continue
        # An array of one value has learnt nothing, and nor has one that the prior holds itself.
        is_priors_too = any(np.array_equal(value, each) for each in priors_weights)
        if len(np.unique(value)) > 1 and not is_priors_too:
            raise UserError(
                f"{argument('prior')} reads the model's trained weights, as a clone of a model "
                "with tied weights does. Build it afresh."
            )


def _holds(handle: tf.Tensor, value: np.ndarray) -> bool:
    """Tell whether this is the handle of a variable with this value."""
    try:
        stored = tf.raw_ops.ReadVariableOp(resource=handle, dtype=tf.as_dtype(value.dtype))
    except tf.errors.OpError:
        return False  # it is a table, or a variable of another type
    return np.array_equal(stored, value)


def require_priors_constants(account: Account, priors: Account | None, kind: str) -> None:
    """Refuse a model with a constant that its prior does not have.

    `priors` is the account of the prior of this `kind`. It is None for a prior at zero, which has
    no constants of its own, and so can vouch for no array.
    """
    if priors is None:
        if account.arrays:
            raise Uncertifiable(
                f"{describe(account.arrays[0])} may have been learnt, and the bound cannot put "
                "noise on it as it does on weights. Make it a weight of a layer. Or give "
                f"{argument('init')}, the model from before training, to show that it was there "
                "from the start."
            )
        return
    known = {(value.shape, value.tobytes()) for _, value in priors.constants}
    for constant in account.constants:
        if (constant.value.shape, constant.value.tobytes()) not in known:
            raise Uncertifiable(
                f"{describe(constant)} may have been learnt, because {argument(kind)} does not "
                "have it. Make it a weight of a layer, or give both models the same constants."
            )


def require_priors_behaviour(
    classifier: KerasPredictor, source: KerasPredictor, inputs: Sequence[np.ndarray], kind: str
) -> None:
    """Refuse a model that differs from its prior in more than weights, whatever the trace shows."""
    if not close(classifier.outputs_with_weights_of(source, inputs), source.outputs(inputs)):
        raise Uncertifiable(
            f"The model and {argument(kind)} differ in more than weights: given the same weights, "
            "they compute different outputs. Build both in the same way."
        )
