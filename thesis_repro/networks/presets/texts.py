"""The features of texts: cleaning, cutting into tokens, running the network, and pooling."""

import importlib
import unicodedata
from collections.abc import Callable
from typing import NamedTuple

import keras
import tensorflow as tf

from thesis_repro.networks import compat
from thesis_repro.networks.compat import Layer
from thesis_repro.networks.presets.preset import Preset

_SPACES = r"[\t\n\r\p{Z}]"
_UNPRINTABLE = r"[\p{Cc}\p{Cf}\p{Co}\x{FFFD}]"
_ACCENTS = r"\p{Mn}"


class Cleaning(NamedTuple):
    """What BERT's tokenizer in transformers does to a text before it splits it."""

    lowercase: bool
    strip_accents: bool

    def apply(self, texts: tf.Tensor) -> tf.Tensor:
        """Return the texts as the tokenizer should see them."""
        texts = tf.strings.regex_replace(texts, _SPACES, " ")
        texts = tf.strings.regex_replace(texts, _UNPRINTABLE, "")
        if self.strip_accents:
            decomposed = importlib.import_module("tensorflow_text").normalize_utf8(texts, "NFD")
            texts = tf.strings.regex_replace(decomposed, _ACCENTS, "")
        if self.lowercase:
            # These go first, or I would depend on the locale, and sigma on its place in a word.
            texts = tf.strings.regex_replace(tf.strings.lower(texts), r"\x{03A3}", "\u03c3")
            texts = tf.strings.lower(texts, encoding="utf-8")
        return texts


def text_preprocessor(preset: Preset, most_tokens: int) -> Layer:
    """Return the layer that cuts a text into at most this many tokens, and pads it."""
    kind = preset.hub.models.TextClassifierPreprocessor
    return kind.from_preset(preset.name, sequence_length=most_tokens)


def match_activation(preset: Preset, network: keras.Model) -> str | None:
    """Give a BERT the activation that its publisher names, and return that if it had another.

    keras-hub always uses an approximation of GELU, which moves features by up to 0.05.
    """
    config = preset.settings["config"]
    if config.get("model_type") != "bert" or config.get("hidden_act") not in ("gelu", "relu"):
        return None
    for part in compat.parts_of(network):
        if getattr(getattr(part, "activation", None), "__name__", None) == "gelu_approximate":
            part.activation = keras.activations.get(config["hidden_act"])
    return config["hidden_act"]


def match_tokenizer(preset: Preset, tokenizer: Layer) -> Cleaning | None:
    """Set a tokenizer to work as its publisher's does, and return any cleaning to do before it.

    keras-hub's WordPiece keeps accents, so an uncased BERT does not know "café". It also folds
    case where transformers lowers it, which turns "ß" into "ss" and "²" into "2".
    """
    if not isinstance(tokenizer, preset.hub.tokenizers.WordPieceTokenizer):
        return None
    if preset.is_from_keras_hub:
        # Its files do not say. A vocabulary with no accent was made from text without them.
        if tokenizer.lowercase and not _has_accents("".join(tokenizer.get_vocabulary())):
            tokenizer.strip_accents = True
        return None
    published = preset.settings["tokenizer_config"]
    lowercase, strip_accents = bool(tokenizer.lowercase), published.get("strip_accents")
    tokenizer.lowercase = False
    tokenizer.split_on_cjk = published.get("tokenize_chinese_chars", True)
    return Cleaning(lowercase, lowercase if strip_accents is None else strip_accents)


def text_features(
    network: keras.Model, preprocessor: Layer, cleaning: Cleaning | None
) -> Callable[[tf.Tensor], tf.Tensor]:
    """Return a function from texts to the mean of the network's outputs over each one's tokens."""

    @tf.function(input_signature=[tf.TensorSpec((None,), tf.string)], autograph=False)
    def pooled(texts: tf.Tensor) -> tf.Tensor:
        tokens = preprocessor(cleaning.apply(texts) if cleaning else texts)
        is_used = tf.cast(tokens["padding_mask"], tf.float32)
        # Padding that the whole batch shares is cut off, for speed.
        longest = tf.reduce_max(tf.where(is_used)[:, 1]) + 1
        tokens = {name: each[:, :longest] for name, each in tokens.items()}
        outputs = network(tokens, training=False)
        outputs = outputs["sequence_output"] if isinstance(outputs, dict) else outputs
        weights = is_used[:, :longest, None]
        return tf.reduce_sum(outputs * weights, 1) / tf.reduce_sum(weights, 1)

    # If a call traced it, TensorFlow would warn of retracing after a few backbones.
    pooled.get_concrete_function()
    return lambda texts: pooled(tf.reshape(texts, [-1]))


def _has_accents(text: str) -> bool:
    return any(unicodedata.category(c) == "Mn" for c in unicodedata.normalize("NFD", text))
