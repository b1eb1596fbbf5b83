"""The examples that picking chooses from, each with a key that its contents alone decide."""

import dataclasses
import functools
import hashlib
from collections.abc import Callable, Iterable

import numpy as np

KEY = np.dtype("S16")


@dataclasses.dataclass(frozen=True, eq=False)
class Pool:
    """A pool holds a label and a key for each example. An example's index in it is its place.

    Attributes:
        labels: The labels, in the form that the loss takes.
        keys: A hash of each example's inputs, its label and the seed. Only copies share a key.
    """

    labels: np.ndarray
    keys: np.ndarray

    @classmethod
    def of(cls, contents: Iterable[np.ndarray], labels: np.ndarray, seed: int) -> "Pool":
        """Return the pool of these examples. Each has an array of inputs, or a hash of them."""
        keys = bytearray()
        for inputs, label in zip(contents, np.asarray(labels, "<f8"), strict=True):
            data = f"{seed}:".encode() + inputs.tobytes() + label.tobytes()
            keys += hashlib.sha256(data).digest()[: KEY.itemsize]
        return cls(labels, np.frombuffer(keys, KEY))

    def __len__(self) -> int:
        return len(self.keys)

    @functools.cached_property
    def lots(self) -> np.ndarray:
        """Return a number from 0 to 1 for each example, which the first half of its key sets."""
        return np.asarray((self.keys.view(">u8")[::2] >> np.uint64(11)) / 2.0**53)

    def layout(self, block_size: int) -> "Layout":
        """Return the examples in blocks of this size, each in the slot that its key names."""
        distinct, firsts, copies = np.unique(self.keys, return_index=True, return_inverse=True)
        slots = (distinct.view(">u8")[1::2] % np.uint64(block_size)).astype(np.intp)
        by_slot = np.argsort(slots, kind="stable")
        depths = np.empty_like(slots)
        depths[by_slot] = np.arange(len(slots)) - np.searchsorted(slots[by_slot], slots[by_slot])
        # Any example can fill the empty slots, because what comes out of those is dropped.
        blocks = np.full((depths.max() + 1, block_size), firsts[0])
        blocks[depths, slots] = firsts
        return Layout(blocks, (depths * block_size + slots)[copies])


@dataclasses.dataclass(frozen=True, eq=False)
class Layout:
    """A layout runs every example in a batch of one shape, and always at the same position.

    How a row of a batch is rounded can depend on the batch's shape and on the row's position. Here
    both follow from the example alone, so it gets the same bits whichever others are in the pool.

    Attributes:
        blocks: The places of the examples in each block, with a row for each block.
        positions: For each place, where its example is in the flattened blocks.
    """

    blocks: np.ndarray
    positions: np.ndarray

    def map(self, function: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """Call the function with each block's places, and return its row for each example."""
        return np.concatenate([function(places) for places in self.blocks])[self.positions]
