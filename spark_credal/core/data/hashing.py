"""Spark's ``xxhash64`` of text, in NumPy. Asking Spark would put the text in a plan."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from spark_credal.core.arrays import Ints

SEED = 42

_Words = NDArray[np.uint64]
_P1, _P2, _P3, _P4, _P5 = np.array(
    [
        0x9E3779B185EBCA87,
        0xC2B2AE3D27D4EB4F,
        0x165667B19E3779F9,
        0x85EBCA77C2B2AE63,
        0x27D4EB2F165667C5,
    ],
    dtype=np.uint64,
)
_STRIPE = 32


def xxhash64(texts: Sequence[bytes]) -> Ints:
    """XXH64 with Spark's seed. Each step is taken by all texts that have enough bytes left."""
    lengths = np.fromiter(map(len, texts), np.int64, len(texts))
    ends = lengths.cumsum()
    at, data = ends - lengths, b"".join([*texts, bytes(8)])
    words: _Words = np.ndarray(len(data) - 7, "<u8", data, strides=(1,))  # one at every byte
    hashes = np.full(len(texts), _P5 + np.uint64(SEED))
    long = np.flatnonzero(lengths >= _STRIPE)
    hashes[long] = _stripes(words, at[long], lengths[long] // _STRIPE)
    hashes += lengths.astype(np.uint64)
    at = ends - lengths % _STRIPE
    while len(i := np.flatnonzero(ends - at >= 8)):
        hashes[i] = _rotated(hashes[i] ^ _round(words[at[i]]), 27) * _P1 + _P4
        at[i] += 8
    i = np.flatnonzero(ends - at >= 4)
    hashes[i] = _rotated(hashes[i] ^ (words[at[i]] & 0xFFFFFFFF) * _P1, 23) * _P2 + _P3
    at[i] += 4
    while len(i := np.flatnonzero(ends > at)):
        hashes[i] = _rotated(hashes[i] ^ (words[at[i]] & 0xFF) * _P5, 11) * _P1
        at[i] += 1
    hashes = (hashes ^ hashes >> 33) * _P2
    hashes = (hashes ^ hashes >> 29) * _P3
    return (hashes ^ hashes >> 32).view(np.int64)


def _stripes(words: _Words, starts: Ints, n_stripes: Ints) -> _Words:
    """The state after the whole stripes of each text, which four accumulators share."""
    first = [(SEED + x) % 2**64 for x in (int(_P1) + int(_P2), int(_P2), 0, -int(_P1))]
    accumulators = np.tile(np.array(first, dtype=np.uint64)[:, None], len(starts))
    offsets, i = np.arange(0, _STRIPE, 8)[:, None], np.arange(len(starts))
    for stripe in range(n_stripes.max(initial=0)):
        i = i[n_stripes[i] > stripe]
        stripes = words[starts[i] + stripe * _STRIPE + offsets]
        accumulators[:, i] = _round(stripes, accumulators[:, i])
    state = np.sum(list(map(_rotated, accumulators, (1, 7, 12, 18))), axis=0)
    for accumulator in accumulators:
        state = (state ^ _round(accumulator)) * _P1 + _P4
    return state


def _round(words: _Words, accumulators: _Words | int = 0) -> _Words:
    return _rotated(words * _P2 + accumulators, 31) * _P1


def _rotated(words: _Words, bits: int) -> _Words:
    return words << np.uint64(bits) | words >> np.uint64(64 - bits)
