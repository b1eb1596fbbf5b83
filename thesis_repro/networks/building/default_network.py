"""A network for numbers, categories, text or images. Only a prefix of the data shapes it.

It learns by gradient descent alone. For numbers and categories alone, `train` prefers a blend.
"""

import collections
import re
from collections.abc import Sequence

import keras
import numpy as np

from thesis_repro.data.examples import Examples, InputSpec
from thesis_repro.data.kinds.free_text import holds_free_text
from thesis_repro.data.labels import NUMBERS
from thesis_repro.errors import UserError
from thesis_repro.metrics.loss import Loss
from thesis_repro.networks import compat
from thesis_repro.networks.backbone import Backbone
from thesis_repro.networks.compat import Nested, Symbolic

layers = keras.layers

_FILTERS, _LEAST_SIDE = (32, 64, 96), 4
_UNITS, _DROPOUT = 128, 0.2
_BENDS, _MOST_BENT = 8, 200  # for each column of numbers, in a table of up to so many
_MOST_CATEGORIES, _MOST_WORDS, _LONGEST_TEXT, _WORD_SIZE = 200, 20_000, 500, 32
_SURVEYED_ROWS = 20_000
# Keras gives these names to layers, and allows each only once.
_TAKEN_NAMES = re.compile(
    r".*/.*|(arcsinh|backbone|cast|concatenate|dense|dropout|embedding|flatten|head|isnan|normalization"
    r"|rescaling|reshape|where|einsum_dense|re_lu|string_lookup|blend_scaled|blend_unscaled)(_\d+)?"
)


def default_network(
    prefix: Examples, outputs: int, loss: Loss, by_name: bool, backbone: Backbone | None = None
) -> keras.Model:
    """Return an untrained network whose statistics and vocabularies await adapting.

    With `by_name`, it takes a dictionary of a table's columns.
    """
    inputs = input_layers(prefix.specs)
    has_one_input = len(inputs) == 1
    parts, numbers = [], []
    uses_backbone = False
    for place, (x, spec) in enumerate(zip(inputs, prefix.specs, strict=True)):
        texts = texts_of(prefix, place) if spec.is_text else []
        is_free, is_image = _is_free_text(spec, texts), _is_image(spec)
        if backbone and _fits(backbone, spec, is_free or has_one_input):
            parts.append(backbone(x))
            uses_backbone = True
        elif spec.is_text:
            parts.append(_of_words(x, texts) if is_free else of_categories(x, texts))
        elif is_image:
            parts.append(_of_image(x))
        else:
            numbers.append(x if len(spec.shape) == 1 else layers.Flatten()(x))
    _require_used(backbone, uses_backbone)
    if numbers:
        parts += _of_numbers(joined(numbers))
    x = joined(parts)
    if backbone and has_one_input:
        x = layers.Dropout(_DROPOUT)(x)
    else:
        for _ in range(2):
            x = layers.Dropout(_DROPOUT)(layers.Dense(_UNITS, "relu")(x))
    x = layers.Dense(outputs, name="head")(x)
    if loss.task == NUMBERS:
        x = _in_units_of_labels(x, prefix)
    return keras.Model(structured(inputs, prefix.specs, by_name), x, name="network")


def shallow_network(
    prefix: Examples, outputs: int, loss: Loss, by_name: bool, backbone: Backbone | None = None
) -> keras.Model:
    """Return one Dense layer on inputs of about size 1, whose preprocessing awaits adapting."""
    inputs = input_layers(prefix.specs)
    parts, numbers = [], []
    uses_backbone = False
    for place, (x, spec) in enumerate(zip(inputs, prefix.specs, strict=True)):
        texts = texts_of(prefix, place) if spec.is_text else []
        is_free = _is_free_text(spec, texts)
        if backbone and _fits(backbone, spec, is_free or len(inputs) == 1):
            parts.append(backbone(x))
            uses_backbone = True
        elif spec.is_text:
            encoded = _of_word_presence(x, texts) if is_free else of_categories(x, texts)
            parts.append(compat.cast(encoded, "float32"))
        else:
            numbers.append(x if len(spec.shape) == 1 else layers.Flatten()(x))
    _require_used(backbone, uses_backbone)
    if numbers:
        parts.append(_scaled(joined(numbers)))
    x = layers.Dense(outputs, kernel_initializer="zeros", name="head")(joined(parts))
    if loss.task == NUMBERS:
        x = _in_units_of_labels(x, prefix)
    return keras.Model(structured(inputs, prefix.specs, by_name), x, name="network")


def _fits(backbone: Backbone, spec: InputSpec, may_be_text: bool) -> bool:
    """Say whether this input is one that the backbone takes."""
    return spec.is_text and may_be_text if backbone.is_text else _is_image(spec)


def _require_used(backbone: Backbone | None, is_used: bool) -> None:
    if backbone and not is_used:
        kind = "free text" if backbone.is_text else "images, as (height, width, channels)"
        raise UserError(f"{backbone.source} takes {kind}, and the data has none.")


def _in_units_of_labels(x: Symbolic, prefix: Examples) -> Symbolic:
    labels = prefix.labels(slice(_SURVEYED_ROWS))
    return layers.Rescaling(float(labels.std()) or 1.0, float(labels.mean()))(x)


def linear_network(backbone: Backbone, spec: InputSpec, outputs: int, by_name: bool) -> keras.Model:
    """Return a Dense head on a backbone, which no data has shaped."""
    x = _input(spec, 0)
    # A head that starts at zero is the best prior on centred features.
    head = layers.Dense(outputs, kernel_initializer="zeros", name="head")
    return keras.Model({spec.name: x} if by_name else x, head(backbone(x)), name="network")


def has_text_or_images(prefix: Examples) -> bool:
    """Say whether any input is an image or free text, as opposed to numbers or categories."""
    for place, spec in enumerate(prefix.specs):
        if _is_image(spec) or (spec.is_text and _is_free_text(spec, texts_of(prefix, place))):
            return True
    return False


def texts_of(prefix: Examples, place: int) -> list[str]:
    """Return the strings of one input, from enough examples to tell what it holds."""
    texts: list[str] = prefix.arrays[place][prefix.rows[:_SURVEYED_ROWS]].ravel().tolist()
    return texts


def input_layers(specs: Sequence[InputSpec]) -> list[Symbolic]:
    """Return a symbolic input for each of these specifications."""
    return [_input(spec, place) for place, spec in enumerate(specs)]


def structured(inputs: list[Symbolic], specs: Sequence[InputSpec], by_name: bool) -> Nested:
    """Arrange the inputs as the model will take them: by name, as a list, or one alone."""
    if by_name:
        return {spec.name: x for spec, x in zip(specs, inputs, strict=True)}
    return inputs if len(inputs) > 1 else inputs[0]


def _input(spec: InputSpec, place: int) -> Symbolic:
    # Keras 3 wants an input to be named as its key, and Keras 2 is choosy about names.
    is_free = compat.KERAS_MAJOR > 2 and not _TAKEN_NAMES.fullmatch(spec.name)
    name = spec.name if is_free else f"input_at_{place}"
    return keras.Input(spec.shape, dtype="string" if spec.is_text else "float32", name=name)


def joined(parts: list[Symbolic]) -> Symbolic:
    """Return the parts side by side, or the only part as it is."""
    return layers.Concatenate()(parts) if len(parts) > 1 else parts[0]


def _of_numbers(x: Symbolic) -> list[Symbolic]:
    """Return each column and its logarithm, with learnt bends where trees would split."""
    count, gaps = x.shape[1], compat.is_nan(x)
    if count > _MOST_BENT:
        return [_scaled(x)]
    views = compat.asinh(layers.Normalization()(joined([x, compat.asinh(x)])))
    views = compat.where(compat.is_nan(views), 0.0, views)
    biases = keras.initializers.RandomUniform(-1, 1)
    slopes = keras.initializers.RandomUniform(-1, 1)
    bent = layers.EinsumDense("ab,bc->abc", (2 * count, _BENDS), "relu", "bc", slopes, biases)
    return [views, layers.Flatten()(bent(views)), compat.cast(gaps, "float32")]


def _scaled(x: Symbolic) -> Symbolic:
    """Return the columns at about size 1, with their tails drawn in and 0 for a gap."""
    return compat.where(compat.is_nan(x), 0.0, compat.asinh(layers.Normalization()(x)))


def _is_image(spec: InputSpec) -> bool:
    sides = [side or 0 for side in spec.shape[:2]]
    return len(spec.shape) in (2, 3) and min(sides) >= 2 * _LEAST_SIDE


def _is_free_text(spec: InputSpec, texts: list[str]) -> bool:
    """Say whether an input is one string for each example, and holds free text."""
    return spec.shape in ((), (1,)) and holds_free_text(texts)


def _word_counts(texts: list[str]) -> list[int]:
    return [len(text.split()) for text in texts if text]


def of_categories(x: Symbolic, texts: list[str]) -> Symbolic:
    """Encode the commonest of these strings one-hot. One that occurs only once teaches nothing."""
    counts = collections.Counter(texts)
    size = int(np.clip(sum(count > 1 for count in counts.values()), 1, _MOST_CATEGORIES))
    mode = "one_hot" if tuple(x.shape[1:]) in ((), (1,)) else "count"
    return layers.StringLookup(
        size + 1, vocabulary=_placeholder_vocabulary(size), output_mode=mode
    )(x)


def _of_words(x: Symbolic, texts: list[str]) -> Symbolic:
    """Pool a learnt vector for each word that occurs more than once in these texts."""
    size = _count_repeated_words(texts)
    length = min(int(np.quantile(_word_counts(texts), 0.95)) + 1, _LONGEST_TEXT)
    tokens = layers.TextVectorization(
        size + 2, output_sequence_length=length, vocabulary=_placeholder_vocabulary(size)
    )
    vectors = layers.Embedding(size + 2, _WORD_SIZE)(tokens(x))
    pools = layers.GlobalAveragePooling1D(), layers.GlobalMaxPooling1D()
    return joined([pool(vectors) for pool in pools])


def _of_word_presence(x: Symbolic, texts: list[str]) -> Symbolic:
    """Mark which of the words that occur more than once in these texts a text has."""
    size = _count_repeated_words(texts)
    return layers.TextVectorization(
        size + 1, output_mode="multi_hot", vocabulary=_placeholder_vocabulary(size)
    )(x)


def _count_repeated_words(texts: list[str]) -> int:
    words = collections.Counter(re.findall(r"\w+", " ".join(texts).lower()))
    return int(np.clip(sum(count > 1 for count in words.values()), 1, _MOST_WORDS))


def _placeholder_vocabulary(size: int) -> list[str]:
    return [str(number) for number in range(size)]


def _of_image(x: Symbolic) -> Symbolic:
    x = layers.Normalization()(x if len(x.shape) == 4 else layers.Reshape((*x.shape[1:], 1))(x))
    for filters in _FILTERS:
        if min(x.shape[1:3]) >= 2 * _LEAST_SIDE:
            x = layers.ReLU()(layers.MaxPool2D()(layers.Conv2D(filters, 3, padding="same")(x)))
    return layers.Flatten()(x)
