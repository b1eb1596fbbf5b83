"""Loads a backbone once in each process, and finds again the one that a saved model names."""

import contextlib
import functools
import importlib
import warnings
from collections.abc import Callable, Iterator
from typing import NamedTuple

import tensorflow as tf

from thesis_repro.errors import UserError, first_line
from thesis_repro.networks.presets import recipes, sources
from thesis_repro.networks.presets.preset import Preset
from thesis_repro.networks.saved_code import find_code

_SIDE, _TOKENS = 224, 128


class BackboneRequest(NamedTuple):
    """All that says which features are meant. None stands for the default."""

    source: str
    revision: str | None
    size: int | None
    recipe: int


class Loaded(NamedTuple):
    """A backbone that is ready to run, with its hash and the number of its features."""

    features: Callable[[tf.Tensor], tf.Tensor]
    is_text: bool
    size: int
    sha256: str
    width: int


def pinned(request: BackboneRequest) -> BackboneRequest:
    """Return the request with the very revision that it stands for now, if its source has any."""
    with _explained(request.source):
        return request._replace(revision=sources.locate(request.source, request.revision).revision)


def matching(request: BackboneRequest, sha256: str, recipe_numbers: list[int]) -> BackboneRequest:
    """Return a pinned request, with one of these recipes, for the backbone that has this hash.

    Any revision with that hash will do, since it computes the same features.
    """
    failures, has_loaded = [], False
    for revision in _revisions_to_try(request):
        for recipe in recipe_numbers:
            try:
                candidate = pinned(request._replace(revision=revision, recipe=recipe))
                if load(candidate).sha256 == sha256:
                    return candidate
                has_loaded = True
            except UserError as error:
                failures.append(error)
    if not has_loaded:
        raise failures[0]
    raise UserError(
        f"{request.source} no longer has the weights and settings that this model was made with. "
        "Put its files back as they were, or train the model again."
    )


@functools.cache
def load(request: BackboneRequest) -> Loaded:
    """Return the backbone of a pinned request."""
    with _explained(request.source), _apart_from_the_caller():
        preset = Preset(sources.locate(request.source, request.revision).preset)
        if code := find_code(preset.settings):
            raise UserError(f"{request.source} would run code when loaded: {code}.")
        recipe = recipes.RECIPES[request.recipe]
        is_text = preset.takes("vocabulary_size")
        if is_text:
            size = request.size or _TOKENS
            features, sha256 = recipe.for_texts(preset, size)
            example = tf.constant(["a"])
        else:
            size = request.size or _SIDE
            features, sha256 = recipe.for_images(preset, size)
            example = tf.zeros((1, 1, 1, 3))
        return Loaded(features, is_text, size, sha256, features(example).shape[1])


def _revisions_to_try(request: BackboneRequest) -> Iterator[str | None]:
    yield request.revision
    if request.revision:
        yield None  # A publisher can delete a commit, and a mirror may hold only the latest.
    else:
        # Release 0.2.0 recorded no revision. Without the history, the latest's answer stands.
        with contextlib.suppress(UserError), _explained(request.source):
            yield from sources.earlier_revisions(request.source)


@contextlib.contextmanager
def _apart_from_the_caller() -> Iterator[None]:
    """Load quietly and in the same way, whether or not a model is being traced or opened.

    While Keras opens a model it lets no tokenizer read a file, not even the preset's vocabulary.
    With that mode unset, Keras still reads the preset's own settings in its safe mode.
    """
    serialization = importlib.import_module("keras.src.saving.serialization_lib")
    with warnings.catch_warnings(), tf.init_scope(), serialization.SafeModeScope(None):
        warnings.simplefilter("ignore")
        yield


@contextlib.contextmanager
def _explained(source: str) -> Iterator[None]:
    """Turn whatever keras-hub or a hub's client raises into one line."""
    try:
        yield
    except UserError:
        raise
    except Exception as error:
        raise UserError(f"keras-hub cannot load {source}: {first_line(error)}") from error
