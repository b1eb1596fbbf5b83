"""A posterior with its prior's mean, as an .npz file that holds no code and needs no Keras."""

import dataclasses
import json
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from thesis_repro.errors import UserError, first_line
from thesis_repro.gibbs.posterior import Covariance, Gaussian, kl_divergence, layerwise
from thesis_repro.networks.mlp import Weights
from thesis_repro.store.files import FORMAT, READABLE_FORMATS, write_arrays
from thesis_repro.store.hashing import digest_arrays, digest_json

_FIELDS = [field.name for field in dataclasses.fields(Covariance)]


@dataclasses.dataclass(frozen=True)
class Stored:
    gaussian: Gaussian
    prior_mean: Weights
    prior_rows: np.ndarray

    def kl(self, prior_variances: Sequence[float]) -> float:
        for covariance in self.gaussian.covariances:
            covariance.require_orthogonal()
        return kl_divergence(self.gaussian, layerwise(self.prior_mean, prior_variances))

    def hashes(self) -> dict[str, str]:
        digests = {name: digest_arrays([array]) for name, array in self._posterior().items()}
        return {"prior": digest_arrays(self.prior_mean), "posterior": digest_json(digests)}

    def save(self, folder: Path) -> Path:
        header = {"format": FORMAT, "layers": len(self.prior_mean)}
        arrays: dict[str, Any] = {"header": json.dumps(header), "prior_rows": self.prior_rows}
        arrays |= {f"prior_mean.{index}": mean for index, mean in enumerate(self.prior_mean)}
        path = posterior_path(folder, self.hashes())
        write_arrays(path, arrays | self._posterior())
        return path

    def _posterior(self) -> dict[str, Any]:
        arrays = {f"mean.{index}": mean for index, mean in enumerate(self.gaussian.mean)}
        for index, covariance in enumerate(self.gaussian.covariances):
            parts = {f"{name}.{index}": getattr(covariance, name) for name in _FIELDS}
            arrays |= {name: part for name, part in parts.items() if part is not None}
        return arrays


def posterior_path(folder: Path, hashes: Any) -> Path:
    """Named by its content, so that writing a new result never damages the one before."""
    return folder / f"posterior-{digest_json([hashes['posterior'], hashes['prior']])[:12]}.npz"


def read_stored(folder: Path, hashes: Any) -> Stored:
    """The caller compares its hashes with the certificate's."""
    path = posterior_path(folder, hashes)
    try:
        with path.open("rb") as stream, np.load(stream, allow_pickle=False) as archive:
            header = json.loads(archive["header"].item())
            if header["format"] not in READABLE_FORMATS:
                raise ValueError(f"it has format {header['format']}; upgrade thesis-repro")
            layers = range(header["layers"])
            mean, prior = ([archive[f"{n}.{i}"] for i in layers] for n in ("mean", "prior_mean"))
            covariances = [Covariance(*(archive.get(f"{n}.{i}") for n in _FIELDS)) for i in layers]
            gaussian = Gaussian(mean, covariances)
            return Stored(gaussian, prior, archive["prior_rows"])
    except (OSError, EOFError, KeyError, ValueError, zipfile.BadZipFile) as error:
        reason = getattr(error, "strerror", None) or first_line(error)
        raise UserError(f"Cannot read the posterior {path}: {reason}.") from error
