"""Generalisation bounds for deep networks: Pitas's 2020 thesis, reproduced and certified."""

import pkgutil
from typing import Any

__version__ = "0.2.0"

_PUBLIC = {
    "Backbone": "networks.backbone:Backbone",
    "bounds": "bounds",
    "certify": "certification.certify:certify",
    "load_posterior": "certification.loading:load_posterior",
    "LocallyConnected2D": "networks.locally_connected:LocallyConnected2D",
    "Scattering2D": "networks.scattering:Scattering2D",
    "train": "certification.train:train",
    "spectral_complexity": "ch1_spectral.model_norms:spectral_complexity",
}


def __getattr__(name: str) -> Any:
    # Lazy, so that importing the package does not import TensorFlow.
    if name not in _PUBLIC:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return pkgutil.resolve_name(f"{__name__}.{_PUBLIC[name]}")
