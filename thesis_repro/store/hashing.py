"""Digests of arrays and settings, and random streams named by their purpose."""

import hashlib
import json
from collections.abc import Iterable
from typing import Any

import numpy as np


def digest_arrays(arrays: Iterable[np.ndarray]) -> str:
    """SHA-256 over the type, shape and values of each array."""
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(f"{array.dtype.str}{array.shape}".encode())
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()


def digest_json(content: Any) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def random_stream(seed: int, *purpose: str | float) -> np.random.Generator:
    """A generator that depends on the seed and the purpose alone, not on what ran before."""
    return np.random.Generator(np.random.SFC64(int(digest_json([seed, *purpose]), 16)))
