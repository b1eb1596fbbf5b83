"""This package proves bounds on the error of models, and reproduces Pitas's 2020 thesis.

`evaluate` guarantees the metrics of any model, from a test set.
`certify` bounds a Keras model that you have trained, and `train` trains one for a tight bound.
`PacBayesModel` is a Keras model that learns such a bound by `compile` and `fit`.
`load` opens a saved result, which predicts with the model that was certified.
`risk_complexity` draws the thesis's plot for your model, with a curve for each of its methods.
`load_figure` opens one of the thesis's figures, to set a posterior of your own beside its methods.
"""

import pkgutil
from typing import TYPE_CHECKING, Any

__version__ = "0.3.0"

if TYPE_CHECKING:
    from thesis_repro import bounds as bounds
    from thesis_repro.certification.certify import certify as certify
    from thesis_repro.certification.curves.gaussian import Gaussian as Gaussian
    from thesis_repro.certification.curves.risk_complexity import risk_complexity as risk_complexity
    from thesis_repro.certification.evaluate import evaluate as evaluate
    from thesis_repro.certification.pac_bayes_model.model import PacBayesModel as PacBayesModel
    from thesis_repro.certification.saving.load import load as load
    from thesis_repro.certification.saving.saved_posterior import load_posterior as load_posterior
    from thesis_repro.certification.train import train as train
    from thesis_repro.networks.backbone import Backbone as Backbone
    from thesis_repro.networks.locally_connected import LocallyConnected2D as LocallyConnected2D
    from thesis_repro.networks.model_norms import spectral_complexity as spectral_complexity
    from thesis_repro.networks.scattering import Scattering2D as Scattering2D
    from thesis_repro.workbench.figure import load_figure as load_figure
    from thesis_repro.workbench.mnist import load_mnist as load_mnist

_PUBLIC = {
    "Backbone": "networks.backbone:Backbone",
    "Gaussian": "certification.curves.gaussian:Gaussian",
    "LocallyConnected2D": "networks.locally_connected:LocallyConnected2D",
    "PacBayesModel": "certification.pac_bayes_model.model:PacBayesModel",
    "Scattering2D": "networks.scattering:Scattering2D",
    "bounds": "bounds",
    "certify": "certification.certify:certify",
    "evaluate": "certification.evaluate:evaluate",
    "load": "certification.saving.load:load",
    "load_figure": "workbench.figure:load_figure",
    "load_mnist": "workbench.mnist:load_mnist",
    "load_posterior": "certification.saving.saved_posterior:load_posterior",
    "risk_complexity": "certification.curves.risk_complexity:risk_complexity",
    "spectral_complexity": "networks.model_norms:spectral_complexity",
    "train": "certification.train:train",
}
__all__ = [*_PUBLIC]


def __getattr__(name: str) -> Any:
    # Lazy, so that importing the package does not import TensorFlow.
    if name not in _PUBLIC:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return pkgutil.resolve_name(f"{__name__}.{_PUBLIC[name]}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
