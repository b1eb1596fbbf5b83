"""Recognise the objects of a heavy library without importing it."""

import operator
import sys
from collections.abc import Mapping
from typing import Any


def is_instance(value: object, module: str, kind: str) -> bool:
    """Tell whether a value is of the class `kind` in `module`, such as `data.Dataset`.

    Nobody can hold such a value unless the module has been imported, so this imports nothing.
    """
    if sys.modules.get(module) is None:
        return False
    return isinstance(value, operator.attrgetter(kind)(sys.modules[module]))


def is_dataset(value: object) -> bool:
    """Tell whether a value is a `tf.data.Dataset`."""
    return is_instance(value, "tensorflow", "data.Dataset")


def is_sparse(value: object) -> bool:
    """Tell whether a value is one of SciPy's sparse matrices or arrays."""
    return "scipy.sparse" in sys.modules and bool(sys.modules["scipy.sparse"].issparse(value))


def without_tensors(value: Any) -> Any:
    """Return a value with an array for each PyTorch tensor, also inside a list or a dictionary."""
    if "torch" not in sys.modules:
        return value
    if is_instance(value, "torch", "Tensor"):
        tensor = value.detach().cpu()
        # NumPy has no bfloat16.
        return (tensor.float() if tensor.dtype == sys.modules["torch"].bfloat16 else tensor).numpy()
    if isinstance(value, Mapping):
        return {name: without_tensors(part) for name, part in value.items()}
    if isinstance(value, list | tuple) and value and is_instance(value[0], "torch", "Tensor"):
        parts = [without_tensors(part) for part in value]
        return tuple(parts) if isinstance(value, tuple) else parts
    return value
