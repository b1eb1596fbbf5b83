"""This module lists all settings, and says whether a stored result is today's default run."""

import contextlib
import functools
from importlib import metadata
from typing import Any

import thesis_repro
from thesis_repro.ch1_spectral import settings as chapter1
from thesis_repro.ch2_variational import settings as chapter2
from thesis_repro.ch3_privacy import settings as chapter3
from thesis_repro.data_priors import settings as talk
from thesis_repro.lab.problems import DataSettings, Selection
from thesis_repro.lab.results import Result
from thesis_repro.lab.settings import CifarTraining, MnistTraining, MonteCarlo, Screening
from thesis_repro.lab.sources import SOURCES
from thesis_repro.records.settings import Records
from thesis_repro.runner.ablations.model import Ablations
from thesis_repro.setting_fields import Confidence, Section
from thesis_repro.store.stages import STAGE_VERSIONS

_PACKAGES = ("keras", "tensorflow-probability", "tensorflow-privacy", "dp-accounting", "numpy")

SECTIONS: tuple[type[Section], ...] = (
    DataSettings,
    Selection,
    MnistTraining,
    CifarTraining,
    Confidence,
    MonteCarlo,
    Screening,
    chapter1.Invariance,
    chapter1.RandomLabels,
    chapter1.Scrambling,
    chapter1.LayerNoise,
    chapter2.Isotropic,
    chapter2.Variational,
    chapter2.ClosedForm,
    chapter2.Oracle,
    chapter2.FlooredOracle,
    chapter2.DeadUnits,
    chapter2.Skfac,
    chapter2.DrawnNetworks,
    chapter2.Kronecker,
    chapter2.LearntPosterior,
    chapter2.LossProfile,
    chapter3.DpSgd,
    chapter3.Engine,
    chapter3.Tuned,
    chapter3.Optimised,
    chapter3.Refined,
    chapter3.Latent,
    chapter3.Synthetic,
    talk.Talk,
    talk.Sgd,
    talk.Prefixes,
    talk.Coupled,
    talk.Distance,
    talk.Paths,
    talk.Half,
    talk.Direct,
    talk.Steepest,
    talk.Langevin,
    talk.Toy,
    Records,
    Ablations,
)


def why_not_current(result: Result) -> str | None:
    """Return why the result is not current, or None if it is.

    A current result has the default settings, the real data and the code's stage versions.
    """
    defaults = {name: value for kind in SECTIONS for name, value in kind().as_flags().items()}
    changed = [f"--{k}" for k, value in result["settings"].items() if value != defaults.get(k)]
    if changed:
        others = f" and {len(changed) - 2} more" if len(changed) > 2 else ""
        return f"Not the full default run: {', '.join(changed[:2])}{others} changed."
    for corpus, digest in result["versions"]["data"].items():
        if digest != SOURCES[corpus].digest:
            return f"Not the full default run: this is not the standard {SOURCES[corpus].title}."
    for stage, version in result["versions"]["stages"].items():
        if version != STAGE_VERSIONS.get(stage):
            return f"Computed by another version of the stage {stage!r}."
    return None


def package_versions() -> tuple[str, dict[str, str]]:
    """Return this package's version, and those of the libraries that affect its numbers."""
    # Imported by now if it was needed. Its distribution's name varies with the platform.
    import tensorflow as tf

    packages = {"tensorflow": tf.__version__}
    for name in _PACKAGES:
        with contextlib.suppress(metadata.PackageNotFoundError):
            packages[name] = metadata.version(name)
    return thesis_repro.__version__, packages


@functools.cache
def code_versions() -> dict[str, Any]:
    """Return the versions that two machines must share to compute the same stages."""
    own, packages = package_versions()
    stages = {f"the stage {name} at": number for name, number in STAGE_VERSIONS.items()}
    return {"thesis-repro": own, **packages, **stages}
