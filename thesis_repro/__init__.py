"""Generalisation bounds for deep networks: Pitas's 2020 thesis, reproduced and certified."""

import importlib
from types import ModuleType

__version__ = "0.1.0"


def __getattr__(name: str) -> ModuleType:
    # Lazy, so that importing the package costs nothing.
    if name == "bounds":
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
