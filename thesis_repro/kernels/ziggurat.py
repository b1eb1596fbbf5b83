"""NumPy's float32 normals for an SFC64 generator, bit for bit, at several times its speed.

The method is Marsaglia and Tsang's ziggurat (2000). It is exact, in the tail too.
"""

import math
from typing import Any

import numpy as np

from thesis_repro.kernels.compiling import exact_kernel

f32 = np.float32
u64 = np.uint64

_TAIL = 3.6541528853610088  # where it starts, for 256 layers of equal area


def _layers() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each: its width in 2^23 steps, the steps that lie under the next, and the density."""
    floor = math.exp(-(_TAIL**2) / 2)
    area, edges = _TAIL * floor + math.sqrt(math.pi / 2) * math.erfc(_TAIL / math.sqrt(2)), [_TAIL]
    while len(edges) < 255:
        edges.append(math.sqrt(-2 * math.log(area / edges[-1] + math.exp(-(edges[-1] ** 2) / 2))))
    rising = np.array([0, *edges[::-1]])
    widths, inner = np.r_[area / floor, rising[1:]], np.r_[_TAIL, rising[:-1]]
    sure = np.round(inner / widths * 2**23).astype(np.int64)
    return (widths / 2**23).astype(f32), sure, np.exp(-(rising**2) / 2).astype(f32)


_STEPS, _SURE, _DENSITIES = _layers()


def fill_scaled_normal(rng: np.random.Generator, deviation: float, out: np.ndarray) -> None:
    """out[:] = deviation * rng.standard_normal(len(out), np.float32)."""
    if not isinstance(rng.bit_generator, np.random.SFC64):
        np.multiply(rng.standard_normal(len(out), f32), f32(deviation), out=out)
        return
    state = rng.bit_generator.state
    given = state["state"]["state"], state["has_uint32"], state["uinteger"]
    state["has_uint32"], state["uinteger"] = _fill(*given, f32(deviation), out)
    rng.bit_generator.state = state


@exact_kernel
def _fill(
    state: np.ndarray, has_spare: int, spare: Any, scale: f32, out: np.ndarray
) -> tuple[int, int]:
    a, b, c, counter = state[0], state[1], state[2], state[3]

    def next_word() -> Any:
        nonlocal a, b, c, counter, has_spare, spare
        has_spare = 1 - has_spare
        if not has_spare:
            return spare
        bits = a + b + counter
        a, b, c = b ^ (b >> u64(11)), c + (c << u64(3)), ((c << u64(24)) | (c >> u64(40))) + bits
        counter, spare = counter + u64(1), np.int64(bits >> u64(32))
        return np.int64(bits & u64(2**32 - 1))

    done = 0
    while done < len(out):
        word = next_word()
        layer, step = word & 255, word >> 9
        # The sign is a factor, since a branch on it would be mispredicted half of the time.
        x = f32(step) * _STEPS[layer] * f32(1 - ((word >> 7) & 2))
        if step >= _SURE[layer]:
            if layer:
                low, uniform = _DENSITIES[layer], f32(next_word() >> 8) * f32(2.0**-24)
                if (_DENSITIES[layer - 1] - low) * uniform + low >= math.exp(-0.5 * x * x):
                    continue
            else:
                excess = height = f32(0)
                while height + height <= excess * excess:
                    excess = f32(-1 / _TAIL) * np.log1p(f32(next_word() >> 8) * f32(-(2.0**-24)))
                    height = -np.log1p(f32(next_word() >> 8) * f32(-(2.0**-24)))
                x = (f32(_TAIL) + excess) * f32(1 - ((step >> 7) & 2))
        out[u64(done)] = x * scale
        done += 1
    state[0], state[1], state[2], state[3] = a, b, c, counter
    return has_spare, spare
