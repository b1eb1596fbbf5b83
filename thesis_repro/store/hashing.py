"""This module hashes arrays and settings, and makes random streams named by their purpose."""

import hashlib
import json
from collections.abc import Iterable

import numpy as np


def digest_arrays(arrays: Iterable[np.ndarray]) -> str:
    """Return the SHA-256 of the type, the shape and the values of each array."""
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(f"{array.dtype.str}{array.shape}".encode())
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()


def digest_json(content: object) -> str:
    """Return the SHA-256 of anything that JSON can hold, whatever the order of its keys."""
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def random_stream(seed: int, *purpose: str | float) -> np.random.Generator:
    """Return a generator that depends on the seed and the purpose alone, not on earlier draws."""
    return np.random.Generator(np.random.SFC64(int(digest_json([seed, *purpose]), 16)))
