"""Recognise the objects of a heavy library without importing it."""

import operator
import sys


def is_instance(value: object, module: str, kind: str) -> bool:
    """Tell whether a value is of the class `kind` in `module`, such as `data.Dataset`.

    Nobody can hold such a value unless the module has been imported, so this imports nothing.
    """
    if module not in sys.modules:
        return False
    return isinstance(value, operator.attrgetter(kind)(sys.modules[module]))


def is_dataset(value: object) -> bool:
    """Tell whether a value is a `tf.data.Dataset`."""
    return is_instance(value, "tensorflow", "data.Dataset")
