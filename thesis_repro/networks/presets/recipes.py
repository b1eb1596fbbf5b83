"""The ways in which releases have turned a preset into features, by number.

A saved model was certified with the features of its own recipe. To change a feature or the hash,
add a recipe and leave the others as they are, faults included.
"""

import hashlib
from collections.abc import Callable
from typing import NamedTuple

import tensorflow as tf

from thesis_repro.networks.presets import images, texts
from thesis_repro.networks.presets.hashes import deciding_settings, digest_weights
from thesis_repro.networks.presets.preset import Preset
from thesis_repro.store.hashing import digest_json


class Extractor(NamedTuple):
    """A function from examples to rows of features, and the hash of what decides them."""

    features: Callable[[tf.Tensor], tf.Tensor]
    sha256: str


class FeatureRecipe(NamedTuple):
    """Each part takes a preset, and the most tokens of a text or the side of an image."""

    for_texts: Callable[[Preset, int], Extractor]
    for_images: Callable[[Preset, int], Extractor]


def _texts_as_published(preset: Preset, most_tokens: int) -> Extractor:
    network, preprocessor = preset.network(), texts.text_preprocessor(preset, most_tokens)
    tokenizer = preprocessor.tokenizer
    activation = texts.match_activation(preset, network)
    cleaning = texts.match_tokenizer(preset, tokenizer)
    deciding = {
        "weights": digest_weights(network),
        "network": deciding_settings(network),
        "activation": activation,
        # Its own settings hold all of the tokenizer's, defaults included.
        "preprocessor": deciding_settings(preprocessor) | {"tokenizer": None},
        "tokenizer": deciding_settings(tokenizer),
        "vocabulary": [*tokenizer.get_vocabulary()],
        "merges": getattr(tokenizer, "merges", None),
        "sentence_pieces": hashlib.sha256(getattr(tokenizer, "proto", b"")).hexdigest(),
        "splits_cjk": getattr(tokenizer, "split_on_cjk", None),
        "cleaning": cleaning,
    }
    return Extractor(texts.text_features(network, preprocessor, cleaning), digest_json(deciding))


def _images_as_published(preset: Preset, side: int) -> Extractor:
    network, scaling = images.image_network(preset, side), images.published_scaling(preset)
    first_token = images.has_class_token(network)
    deciding = {
        "weights": digest_weights(network),
        "network": deciding_settings(network),
        "scaling": scaling,
    }
    features = images.image_features(network, side, scaling, first_token=first_token)
    return Extractor(features, digest_json(deciding))


def _texts_of_0_2_0(preset: Preset, most_tokens: int) -> Extractor:
    """Leave the tokenizer as keras-hub makes it, and hash the settings' files whole."""
    network, preprocessor = preset.network(), texts.text_preprocessor(preset, most_tokens)
    tokenizer = preprocessor.tokenizer
    pieces = [[*tokenizer.get_vocabulary()], getattr(tokenizer, "merges", None)]
    digest = digest_json([digest_weights(network), pieces, preset.settings])
    return Extractor(texts.text_features(network, preprocessor, None), digest)


def _images_of_0_2_0(preset: Preset, side: int) -> Extractor:
    """Standardise every image, and take any transformer's first token for a class token."""
    network, published = images.image_network(preset, side), preset.settings["preprocessor_config"]
    scaling = images.converters_scaling(preset) or images.standardising(published)
    digest = digest_json([digest_weights(network), scaling, preset.settings])
    return Extractor(images.image_features(network, side, scaling, first_token=True), digest)


RECIPES = {
    1: FeatureRecipe(_texts_of_0_2_0, _images_of_0_2_0),
    2: FeatureRecipe(_texts_as_published, _images_as_published),
}
FIRST, LATEST = min(RECIPES), max(RECIPES)
