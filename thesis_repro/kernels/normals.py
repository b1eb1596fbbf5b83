"""Standard normals by Box and Muller's transform of Philox4x32-10 (Salmon et al. 2011).

The bits are those of TensorFlow's stateless generator for the same seed, two 64-bit integers.
TensorFlow makes them one at a time, and these loops a whole vector register at a time.
"""

import math

import numpy as np

from thesis_repro.kernels.compiling import inline, kernel

f32 = np.float32
u32 = np.uint32
u64 = np.uint64

_RUN = 512  # words at a time, so that they stay in the first cache
_MANTISSA = u32(2**23 - 1)


@kernel
def fill_normal(seed: np.ndarray, out: np.ndarray) -> None:
    """Fill `out` with the values of `tf.random.stateless_normal`, up to rounding."""
    words, values = np.empty(_RUN, u32), np.empty(_RUN, f32)
    for start in range(0, len(out), _RUN):
        _fill_words(seed, start // 4, words)
        for at in range(_RUN // 2):
            uniform = max(_uniform(words[2 * at]), f32(1e-7))
            values[2 * at], values[2 * at + 1] = _box_muller(uniform, words[2 * at + 1])
        _copy(values, out[start : start + _RUN])


@kernel
def fill_normal_by_halves(seed: np.ndarray, out: np.ndarray) -> None:
    """Fill the first half of `out` with the transform's cosines, and the second with its sines.

    The first half of the random stream gives the radii, and its second half the angles.
    """
    half = (len(out) + 1) // 2
    fill_halves(seed, half, 0, out[:half], out[half:])


@kernel
def fill_halves(
    seed: np.ndarray, half: int, first: int, cosines: np.ndarray, sines: np.ndarray
) -> None:
    """Fill in one stretch of each half of what `fill_normal_by_halves` gives.

    `cosines` gets the values from `first` on, and `sines` those from `half + first` on.
    """
    # Words come in blocks of four, and a stretch may start inside a block.
    early, late = np.empty(_RUN + 4, u32), np.empty(_RUN + 4, u32)
    radii = early[first % 4 :]
    angles = late[(half + first) % 4 :]
    spare = np.empty(_RUN, f32)  # for a last run that has fewer sines than cosines
    for start in range(0, len(cosines), _RUN):
        _fill_words(seed, (first + start) // 4, early)
        _fill_words(seed, (half + first + start) // 4, late)
        own, wanted = cosines[start : start + _RUN], sines[start : start + _RUN]
        other = wanted if len(wanted) == len(own) else spare
        for at in range(len(own)):
            other[at], own[at] = _box_muller(f32(1) - _uniform(radii[at]), angles[at])
        if len(wanted) < len(own):
            _copy(spare, wanted)


@inline
def _copy(values: np.ndarray, out: np.ndarray) -> None:
    for at in range(len(out)):
        out[at] = values[at]


@inline
def _fill_words(seed: np.ndarray, first_block: int, out: np.ndarray) -> None:
    """Fill `out` with the seed's random words, four to a block, from this block on."""
    # One block under a fixed key scrambles the seed into a key and the counter's upper half.
    key0, key1, upper0, upper1 = _philox(
        u32(seed[0]), u32(seed[0] >> 32), u32(seed[1]), u32(seed[1] >> 32), 0x3EC8F720, 0x02461E29
    )
    for at in range(len(out) // 4):
        block = first_block + at
        found = _philox(u32(block), u32(block >> 32), upper0, upper1, key0, key1)
        out[4 * at], out[4 * at + 1], out[4 * at + 2], out[4 * at + 3] = found


@inline
def _philox(a: u32, b: u32, c: u32, d: u32, key0: int, key1: int) -> tuple[u32, u32, u32, u32]:
    """Return the four words that ten rounds of Philox make of a counter and a key."""
    # In 64-bit lanes whose upper halves are ignored, which saves the vector unit its shuffles.
    w, x, y, z, low = u64(a), u64(b), u64(c), u64(d), u64(2**32 - 1)
    for turn in range(10):
        first, second = (w & low) * u64(0xD2511F53), (y & low) * u64(0xCD9E8D57)
        w = (second >> u64(32)) ^ x ^ u64(key0 + turn * 0x9E3779B9)
        y = (first >> u64(32)) ^ z ^ u64(key1 + turn * 0xBB67AE85)
        x, z = second, first
    return u32(w), u32(x), u32(y), u32(z)


@inline
def _uniform(word: u32) -> f32:
    """Return a number in [0, 1) from the word's lowest 23 bits."""
    return f32(np.int32(word & _MANTISSA)) * f32(2.0**-23)


@inline
def _box_muller(uniform: f32, word: u32) -> tuple[f32, f32]:
    """Return two independent normals: a radius times the sine and the cosine of an angle.

    The C library's logarithm and sine cannot be vectorised, so power series stand in for them.
    """
    radius = np.sqrt(f32(-2) * _log(uniform))
    angle = np.int32(word & _MANTISSA)
    quarter = np.int32((angle + 2**20) >> 21)
    x = f32(np.int32(angle - (quarter << 21))) * f32(2 * math.pi / 2**23)  # within pi / 4 of 0
    s = x * x
    sine = x + x * s * (
        f32(-1 / 6) + s * (f32(1 / 120) + s * (f32(-1 / 5040) + s * f32(1 / 362880)))
    )
    cosine = f32(1) + s * (
        f32(-1 / 2) + s * (f32(1 / 24) + s * (f32(-1 / 720) + s * f32(1 / 40320)))
    )
    if quarter & 1:
        sine, cosine = cosine, -sine
    if quarter & 2:
        radius = -radius
    return radius * sine, radius * cosine


@inline
def _log(x: f32) -> f32:
    """Return the natural logarithm.

    Write x = m 2^e with m within a factor sqrt(2) of 1. Then ln m = 2 artanh((m - 1) / (m + 1)).
    """
    bits = f32(x).view(np.int32)
    exponent = np.int32(np.int32(bits - 0x3F3504F3) >> 23)
    m = np.int32(bits - (exponent << 23)).view(f32)
    t = (m - f32(1)) / (m + f32(1))
    s = t * t
    series = f32(2) + s * (f32(2 / 3) + s * (f32(2 / 5) + s * (f32(2 / 7) + s * f32(2 / 9))))
    return t * series + f32(exponent) * f32(math.log(2))
