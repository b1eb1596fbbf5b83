"""Write a certified Keras network into a result's folder."""

import tempfile
import warnings
from pathlib import Path

from thesis_repro.certification.saving.folder import model_path
from thesis_repro.errors import first_line
from thesis_repro.predictors.keras_model import KerasPredictor
from thesis_repro.store.files import atomic_write


def save_network(network: KerasPredictor, folder: Path, role: str) -> list[str]:
    """Write the network, and return the name of its file. If Keras cannot, warn and return none."""
    path = model_path(folder, network.digest, role)
    with tempfile.TemporaryDirectory() as scratch:
        draft = Path(scratch) / path.name
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                network.model.save(str(draft))
        except Exception as error:
            consequence = ", so `load` will need it" if role == "model" else ""
            text = f"Keras cannot save the model in {path.name}{consequence}: {first_line(error)}"
            warnings.warn(text, stacklevel=4)
            return []
        with atomic_write(path) as stream:
            stream.write(draft.read_bytes())
    return [path.name]
