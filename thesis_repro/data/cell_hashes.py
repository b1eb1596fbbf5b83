"""This module hashes the single values of examples, without a text's case or punctuation."""

import re
import unicodedata

import numpy as np
import pandas as pd

from thesis_repro.data.examples import Examples, Rows

_NO_LETTER = re.compile(r"[\W_]+")
_SHORT_CODE = 3  # characters; in a code such as A+ the punctuation matters


def cell_hashes(examples: Examples, rows: Rows) -> np.ndarray:
    """Return a hash of each value that depends on its column too, so that a row's may be summed."""
    parts = []
    for part in examples.inputs(rows):
        part = part.reshape(len(part), -1)
        if part.dtype == object:
            parts.append(text_hashes(part))
        else:
            # Adding zero turns -0.0 into 0.0, and every gap becomes the same NaN.
            numbers = part.astype(np.float64) + 0.0
            numbers[np.isnan(numbers)] = np.nan
            parts.append(numbers.view(np.uint64))
    cells = np.hstack(parts)
    cells += np.random.default_rng(0).integers(2**64, size=cells.shape[1], dtype=np.uint64)
    return np.asarray(pd.util.hash_array(cells.ravel()).reshape(cells.shape))


def text_hashes(texts: np.ndarray) -> np.ndarray:
    """Return a hash of each text, which ignores its case, its spacing and its punctuation."""
    places, distinct = pd.factorize(texts.ravel())
    plain = np.array([_plain_text(text) for text in distinct], object)
    return np.asarray(pd.util.hash_array(plain, categorize=False)[places].reshape(texts.shape))


def _plain_text(text: str) -> bytes:
    """Return a text without its case, its spacing and its punctuation."""
    folded = unicodedata.normalize("NFKC", text).casefold().strip()
    letters = _NO_LETTER.sub("", folded)
    return (letters if len(letters) > _SHORT_CODE else folded).encode(errors="replace")
