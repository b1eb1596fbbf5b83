"""A pretrained network's files, as keras-hub reads them."""

import importlib
import inspect
import json
from pathlib import Path

import keras

from thesis_repro.networks.compat import Config

_SETTINGS_FILES = (
    *("config", "image_converter", "preprocessor", "preprocessor_config"),
    *("tokenizer", "tokenizer_config"),
)


class Preset:
    """The settings of a network in the format of keras-hub, transformers or timm.

    Attributes:
        name: What keras-hub loads it by.
        settings: The content of each JSON file by its stem, which is empty if the file is absent.
    """

    def __init__(self, name: str) -> None:
        self.name = name
        self.hub = importlib.import_module("keras_hub")
        self._files = importlib.import_module("keras_hub.src.utils.preset_utils")
        self.settings = {stem: self._read(f"{stem}.json") for stem in _SETTINGS_FILES}

    @property
    def is_from_keras_hub(self) -> bool:
        """Whether the files are in keras-hub's own format."""
        return "registered_name" in self.settings["config"]

    def takes(self, argument: str) -> bool:
        """Return whether the network's class has this argument."""
        return argument in inspect.signature(self._network_class().__init__).parameters

    def network(self, **arguments: object) -> keras.Model:
        """Return the network with its weights, built with these arguments in place of its own."""
        return self._network_class().from_preset(self.name, **arguments)

    def _network_class(self) -> type[keras.Model]:
        # This imports what the settings name, so they must have been checked for code by now.
        return self._files.get_preset_loader(self.name).check_backbone_class()

    def _read(self, file: str) -> Config:
        if not self._files.check_file_exists(self.name, file):
            return {}
        return json.loads(Path(self._files.get_file(self.name, file)).read_bytes())
