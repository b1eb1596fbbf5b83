"""Every number that reaches a model's output in its traced computation, but for its inputs."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import keras
import numpy as np
import tensorflow as tf

from thesis_repro.data.cells import as_text, text_digests
from thesis_repro.networks import compat
from thesis_repro.networks.backbone import Backbone
from thesis_repro.networks.compat import Args, Kwargs, Layer, Nested
from thesis_repro.networks.graph import model_graph, vocabularies

# Of the operations that keep state, only these bring in nothing but their inputs.
_HARMLESS = {
    *("ReadVariableOp", "ResourceGather", "ResourceGatherNd", "VariableShape"),
    *("StatefulPartitionedCall", "While", "If", "Case"),
    *("Assert", "CheckNumerics", "PrintV2", "CudnnRNN", "CudnnRNNV3"),
}


# The protocol buffers in which TensorFlow describes an operation, and its functions by name.
_Node: TypeAlias = tf.compat.v1.NodeDef
_Library = Mapping[str, Any]


class _Span(NamedTuple):
    """The range of a traced graph's operations that one call of a layer added."""

    layer: Layer
    start: int
    stop: int


class Constant(NamedTuple):
    """Numbers that a layer computes with and that are not among its weights."""

    layer: Layer
    value: np.ndarray


@dataclasses.dataclass
class Reads:
    """What a model's computation reads, beyond each layer's own weights in its own calls.

    `strays` are variables that a layer reads and does not own. `opaque` are operations whose
    results we cannot see into, such as calls of Python.
    """

    constants: list[Constant] = dataclasses.field(default_factory=list)
    strays: dict[int, Layer] = dataclasses.field(default_factory=dict)  # readers, by handle's id
    stray_handles: list[tf.Tensor] = dataclasses.field(default_factory=list)
    opaque: list[tuple[Layer, str]] = dataclasses.field(default_factory=list)  # with the operation


def reads_of(steps: model_graph.Graph, inputs: Sequence[np.ndarray]) -> Reads:
    """Trace the model on inputs like these, and return what else its output depends on."""
    spans: list[_Span] = []

    def call(layer: Layer, args: Args, kwargs: Kwargs) -> Nested:
        traced = tf.compat.v1.get_default_graph()
        start = len(traced.get_operations())
        outputs = layer(*args, **kwargs)
        spans.append(_Span(layer, start, len(traced.get_operations())))
        return outputs

    def run(*tensors: tf.Tensor) -> tf.Tensor:
        spans.clear()
        given = dict(zip(steps.inputs, tensors, strict=True))
        return model_graph.run(steps.steps, given, call)[steps.outputs[0]]

    specs = [tf.TensorSpec(array.shape, array.dtype) for array in inputs]
    return _collect(steps.compiled(run).get_concrete_function(*specs).graph, spans)


def _reaching(outputs: Sequence[tf.Tensor]) -> set[tf.Operation]:
    """Return the operations that these tensors are computed from."""
    found, pending = set(), [tensor.op for tensor in outputs]
    while pending:
        if (operation := pending.pop()) not in found:
            found.add(operation)
            pending += [tensor.op for tensor in operation.inputs]
    return found


def _collect(traced: tf.Graph, spans: Sequence[_Span]) -> Reads:
    """Return what the operations of each layer read, as far as they reach the output."""
    reads, operations = Reads(), traced.get_operations()
    reaching = _reaching(traced.outputs)
    captured = {inner.name: outer for outer, inner in traced.captures}
    library = {f.signature.name: f for f in traced.as_graph_def().library.function}
    # A variable that is written during the call carries whatever was written to it.
    writes = [op for op in operations if op.type.startswith(("Assign", "ResourceScatter"))]
    written = [t for op in writes for t in op.inputs if op.inputs[0].op in reaching]
    reaching |= _reaching(written)
    for layer, start, stop in spans:
        if type(layer) is keras.layers.RandomCrop:
            continue  # Keras 2 traces the branch for training too
        if type(layer) is Backbone:
            reads.constants.append(Constant(layer, np.array([*bytes.fromhex(layer.sha256)])))
            continue
        if vocabularies.has_vocabulary(layer):
            reads.opaque += _beyond_vocabulary(layer, operations[start:stop], captured, library)
            continue
        # A Normalization layer's numbers are constants, and count as its weights.
        folded = isinstance(layer, keras.layers.Normalization)
        variables = [] if folded else getattr(layer, "weights", [])
        own = {id(compat.raw(variable).handle) for variable in variables}
        values: list[np.ndarray] = []
        for operation in operations[start:stop]:
            if operation not in reaching:
                continue
            for tensor in (captured[t.name] for t in operation.inputs if t.name in captured):
                if tensor.dtype not in (tf.resource, tf.variant):
                    value = np.asarray(tensor)
                    is_text = tensor.dtype == tf.string
                    values.append(text_digests(as_text(value, "A constant")) if is_text else value)
                elif id(tensor) not in own:
                    reads.strays[id(tensor)] = layer
                    reads.stray_handles.append(tensor)
            for node in _nodes(operation.node_def, library):
                stateful = node.op not in library and traced.op_def_for_type(node.op).is_stateful
                if "PyFunc" in node.op or (stateful and node.op not in _HARMLESS):
                    reads.opaque.append((layer, node.op))
                values += _numbers(node)
        weights = model_graph.weights_of(layer) if folded else []
        reads.constants += [
            Constant(layer, value)
            for value in values
            if not any(np.array_equal(value.ravel(), each.ravel()) for each in weights)
        ]
    return reads


def _beyond_vocabulary(
    layer: Layer,
    operations: Sequence[tf.Operation],
    captured: Mapping[str, tf.Tensor],
    library: _Library,
) -> list[tuple[Layer, str]]:
    """Return the opaque operations of a layer with a vocabulary.

    It may read one table, its own. But it calls the user's functions for cleaning text.
    """
    names = {t.name for operation in operations for t in operation.inputs if t.name in captured}
    handles = sum(captured[name].dtype == tf.resource for name in names)
    nodes = (node.op for each in operations for node in _nodes(each.node_def, library))
    found = [name for name in nodes if "PyFunc" in name]
    if handles > 1:
        found.append("another table")
    return [(layer, name) for name in found]


def _nodes(node: _Node, library: _Library) -> Iterator[_Node]:
    """Yield the node, and those of the loops, branches and functions that it calls."""
    yield node
    called = [f.name for value in node.attr.values() for f in (value.func, *value.list.func)]
    for name in (node.op, *called):
        if name in library:
            for inner in library[name].node_def:
                yield from _nodes(inner, library)


def _numbers(node: _Node) -> Iterator[np.ndarray]:
    """Yield the numbers in a node's attributes. A list of texts counts as their digests."""
    for value in node.attr.values():
        if value.HasField("tensor") and value.tensor.dtype not in (tf.string, tf.variant):
            yield tf.make_ndarray(value.tensor)
        elif value.HasField("tensor") and len(texts := value.tensor.string_val) > 1:
            yield text_digests(np.array([text.hex() for text in texts]))
        elif value.HasField("f") or value.list.f:
            yield np.array(value.list.f or value.f, np.float32)
