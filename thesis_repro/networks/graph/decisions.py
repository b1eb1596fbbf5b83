"""Where a model's single output changes class."""

import keras

from thesis_repro.errors import UserError
from thesis_repro.networks.compat import Layer
from thesis_repro.networks.graph import model_graph
from thesis_repro.networks.graph.model_graph import layer_label
from thesis_repro.wording import argument


def threshold_of(steps: model_graph.Graph) -> float:
    """Return the value at which a single output changes class: 0.5 after a sigmoid, else 0."""
    makers = {slot: step for step in steps.steps for slot in step.outputs}
    step = makers[steps.outputs[0]]
    while _changes_no_value(step.layer) and step.inputs[0] in makers:
        step = makers[step.inputs[0]]
    name = _function_name(step.layer)
    if name in ("sigmoid", "hard_sigmoid"):
        return 0.5
    if name in ("linear", "tanh"):
        return 0.0
    raise UserError(
        f"The single output of {layer_label(step.layer)} is neither a sigmoid nor a logit, so its "
        "class is unclear. End the model with Dense(1) or Dense(1, 'sigmoid'). For regression, "
        f"give {argument('loss', 'absolute:CAP')} or {argument('loss', 'tolerance:MISS')}."
    )


def _function_name(layer: Layer) -> str:
    function = getattr(layer, "activation", None) or getattr(layer, "function", None)
    return str(getattr(function, "__name__", type(layer).__name__)).lower()


def _changes_no_value(layer: Layer) -> bool:
    name = _function_name(layer)
    linear = isinstance(layer, keras.layers.Activation) and name == "linear"
    return linear or name in ("flatten", "reshape", "dropout", "identity", "squeeze")
