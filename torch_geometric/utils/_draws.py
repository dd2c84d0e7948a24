r"""The draws and the look-ups of negative sampling, an array at a time."""
import functools
import random

import numpy as np
import torch
from torch import Tensor

from torch_geometric._torch import as_array, call_uncompiled, is_eager

_MIN_DRAWS = 512  # For fewer, NumPy's calls cost more than they save.
_MIN_LOOKUPS = 4096
_BLOCK = 2**16  # Draws at a time, since `getrandbits` has a limit.
_MAX_TABLE_BITS = 26


def sample_in_bulk(population: int, k: int) -> np.ndarray | None:
    r"""Returns :obj:`random.sample(range(population), k)`, and leaves the
    generator as that does. It returns :obj:`None`, and draws nothing, where
    it would not be faster or not the same.
    """
    if k < _MIN_DRAWS or not is_eager():
        return None
    # From a population that takes less room than a set of the sample, Python
    # deals without putting back. Each draw then depends on those before it.
    set_size = 21 + 4**(((3 * int(k)).bit_length() + 1) // 2)
    generator = getattr(random.sample, '__self__', None)
    if (not set_size < population < 2**63
            or type(generator) is not random.Random
            or not call_uncompiled(_python_agrees)):
        return None
    return call_uncompiled(_distinct, generator, int(population), int(k))


@functools.cache
def _python_agrees() -> bool:
    r"""Python does not promise that its next release samples as this one."""
    ours, theirs = random.Random(0), random.Random(0)
    return all(
        _distinct(ours, size, 80).tolist() == theirs.sample(range(size), 80)
        and ours.getstate() == theirs.getstate() for size in (300, 5 * 2**40))


def _distinct(generator: random.Random, population: int, k: int) -> np.ndarray:
    r"""Returns the first :obj:`k` distinct draws. A round draws only as many
    as are missing, so the generator never runs ahead.
    """
    rounds: list[np.ndarray] = []
    seen: list[np.ndarray] = []  # Each round, sorted.
    while k > 0:
        draws = _below(generator, population, k)
        ordered = np.sort(draws)
        repeated = ordered[1:][ordered[1:] == ordered[:-1]]
        is_new = np.ones(k, dtype=bool)
        if repeated.size > 0:
            places = _isin(draws, repeated).nonzero()[0]
            _, first = np.unique(draws[places], return_index=True)
            is_new[np.delete(places, first)] = False
        for earlier in seen:
            is_new &= earlier.take(earlier.searchsorted(draws),
                                   mode='clip') != draws
        seen.append(ordered)
        rounds.append(draws[is_new])
        k -= rounds[-1].size
    return np.concatenate(rounds, dtype=np.int64)


def _below(generator: random.Random, limit: int, count: int) -> np.ndarray:
    r"""Returns :obj:`count` results of :obj:`randrange(limit)`."""
    bits = limit.bit_length()
    width = 4 if bits <= 32 else 8
    blocks = []
    while count > 0:
        # A long integer is the generator's 32-bit words, lowest first. A short
        # one is the same, with only the upper bits of its last word.
        size = width * min(count, _BLOCK)
        stream = generator.getrandbits(8 * size).to_bytes(size, 'little')
        words = np.frombuffer(stream, dtype='<u4')
        if width == 4:
            draws = words >> (32 - bits)
        else:
            upper = (words[1::2] >> (64 - bits)).astype(np.int64)
            draws = (upper << 32) | words[::2]
        blocks.append(draws.compress(draws < limit))
        count -= blocks[-1].size
    return np.concatenate(blocks)


def is_among(values: Tensor, members: Tensor) -> Tensor:
    r"""As :func:`numpy.isin`, for random values of which few are members."""
    if (values.numel() + members.numel() < _MIN_LOOKUPS
            or not is_eager(values, members) or members.is_floating_point()):
        return torch.from_numpy(np.isin(values.numpy(), members.numpy()))
    return torch.from_numpy(
        call_uncompiled(_isin, as_array(values), as_array(members)))


def _isin(values: np.ndarray, members: np.ndarray) -> np.ndarray:
    if members.size == 0 or values.size + members.size < _MIN_LOOKUPS:
        return np.isin(values, members)
    # `np.isin` sorts both sides, so each first sieves the other.
    places = _sieve(values, members)
    suspects = values[places]
    found = np.zeros(values.size, dtype=bool)
    found[places] = np.isin(suspects, members[_sieve(members, suspects)])
    return found


def _sieve(values: np.ndarray, members: np.ndarray) -> np.ndarray:
    r"""Returns the places of the values whose low bits some member has."""
    bits = min(members.size.bit_length() + 4, _MAX_TABLE_BITS)
    low = np.int64(2**bits - 1)
    table = np.zeros(2**bits, dtype=bool)
    table[np.bitwise_and(members, low, dtype=np.int64)] = True
    return table.take(np.bitwise_and(values, low, dtype=np.int64)).nonzero()[0]
