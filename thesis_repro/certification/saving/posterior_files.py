"""Keep a posterior with its prior's mean in an .npz file, which holds no code."""

import dataclasses
import json
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from thesis_repro.errors import UserError, first_line
from thesis_repro.gibbs.posterior import Covariance, Gaussian, kl_divergence, layerwise
from thesis_repro.networks.mlp import Weights
from thesis_repro.store.files import FORMAT, READABLE_FORMATS, write_arrays
from thesis_repro.store.hashing import digest_arrays, digest_json

_PARTS_OF_A_COVARIANCE = [field.name for field in dataclasses.fields(Covariance)]


@dataclasses.dataclass(frozen=True)
class StoredPosterior:
    """A stored posterior has all that is needed to compute its KL divergence again.

    Attributes:
        gaussian: The posterior over the weights of the noisy layers.
        prior_mean: The prior's mean for those layers.
        prior_rows: The rows of the data that the prior saw.
    """

    gaussian: Gaussian
    prior_mean: Weights
    prior_rows: np.ndarray

    def kl(self, prior_variances: Sequence[float]) -> float:
        """Return the KL divergence from the prior with these variances, one for each layer."""
        for covariance in self.gaussian.covariances:
            covariance.require_orthogonal()
        return kl_divergence(self.gaussian, layerwise(self.prior_mean, prior_variances))

    def hashes(self) -> dict[str, str]:
        """Return the hashes that a ledger records under "prior" and "posterior"."""
        digests = {name: digest_arrays([array]) for name, array in self._named_arrays().items()}
        return {"prior": digest_arrays(self.prior_mean), "posterior": digest_json(digests)}

    def save(self, folder: Path) -> Path:
        """Write the file into the folder, and return its path."""
        header = json.dumps({"format": FORMAT, "layers": len(self.prior_mean)})
        arrays = {"header": np.array(header), "prior_rows": self.prior_rows}
        for layer, mean in enumerate(self.prior_mean):
            arrays[f"prior_mean.{layer}"] = mean
        path = posterior_path(folder, self.hashes())
        write_arrays(path, arrays | self._named_arrays())
        return path

    def _named_arrays(self) -> dict[str, np.ndarray]:
        """Return the posterior's own arrays, under the names that they have in the file."""
        arrays = {f"mean.{layer}": mean for layer, mean in enumerate(self.gaussian.mean)}
        for layer, covariance in enumerate(self.gaussian.covariances):
            for name in _PARTS_OF_A_COVARIANCE:
                part = getattr(covariance, name)
                if part is not None:
                    arrays[f"{name}.{layer}"] = part
        return arrays


def posterior_path(folder: Path, hashes: Mapping[str, str]) -> Path:
    """Return the path of the posterior with these hashes.

    The name follows from the content, so that writing a new result never damages the one before.
    """
    digest = digest_json([hashes["posterior"], hashes["prior"]])
    return folder / f"posterior-{digest[:12]}.npz"


def read_posterior(folder: Path, hashes: Mapping[str, str]) -> StoredPosterior:
    """Return the posterior that is filed under these hashes. The caller checks that it has them."""
    path = posterior_path(folder, hashes)
    try:
        with path.open("rb") as stream, np.load(stream, allow_pickle=False) as archive:
            return _posterior_in(archive)
    except (OSError, EOFError, KeyError, ValueError, zipfile.BadZipFile) as error:
        reason = getattr(error, "strerror", None) or first_line(error)
        raise UserError(f"Cannot read the posterior {path}: {reason}.") from error


def _posterior_in(archive: np.lib.npyio.NpzFile) -> StoredPosterior:
    header = json.loads(archive["header"].item())
    if header["format"] not in READABLE_FORMATS:
        raise ValueError(f"it has format {header['format']}; upgrade thesis-repro")
    layers = range(header["layers"])
    mean = [archive[f"mean.{layer}"] for layer in layers]
    prior_mean = [archive[f"prior_mean.{layer}"] for layer in layers]
    covariances = [
        Covariance(
            variances=archive[f"variances.{layer}"],
            input_basis=archive.get(f"input_basis.{layer}"),
            output_basis=archive.get(f"output_basis.{layer}"),
        )
        for layer in layers
    ]
    return StoredPosterior(Gaussian(mean, covariances), prior_mean, archive["prior_rows"])
