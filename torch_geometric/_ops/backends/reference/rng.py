r"""Random numbers with no state: the same ones as in `csrc/common/rng.h`.

A stream is a 64-bit key. Each function takes an array of them.
"""
import numpy as np
from numpy.typing import ArrayLike

_GOLDEN = np.uint64(0x9e3779b97f4a7c15)
_FIRST = np.uint64(0xbf58476d1ce4e5b9)
_SECOND = np.uint64(0x94d049bb133111eb)
_HALF, _LOW = np.uint64(32), np.uint64(2**32 - 1)


def _unsigned(values: ArrayLike) -> np.ndarray:
    # A scalar would warn of the overflow that is meant here.
    return np.atleast_1d(values).astype(np.uint64, copy=False)


def branch(stream: ArrayLike, number: ArrayLike) -> np.ndarray:
    r"""The :obj:`number`-th output of SplitMix64, which is a stream again."""
    x = _unsigned(stream) + (_unsigned(number) + np.uint64(1)) * _GOLDEN
    x = (x ^ (x >> np.uint64(30))) * _FIRST
    x = (x ^ (x >> np.uint64(27))) * _SECOND
    return x ^ (x >> np.uint64(31))


def below(stream: ArrayLike, number: ArrayLike,
          limit: ArrayLike) -> np.ndarray:
    r"""The upper half of a 128-bit product, which has no modulo bias."""
    a, b = branch(stream, number), _unsigned(limit)
    middle = (a >> _HALF) * (b & _LOW) + ((a & _LOW) * (b & _LOW) >> _HALF)
    carry = (a & _LOW) * (b >> _HALF) + (middle & _LOW)
    out = (a >> _HALF) * (b >> _HALF) + (middle >> _HALF) + (carry >> _HALF)
    return out.astype(np.int64)


def fraction(stream: ArrayLike, number: ArrayLike) -> np.ndarray:
    return (branch(stream, number) >> np.uint64(11)) * 2.0**-53
