r"""Works on many ranges of one array at once, in NumPy."""
from collections.abc import Callable

import numpy as np


def spread(begin: np.ndarray, size: np.ndarray) -> tuple[np.ndarray, ...]:
    r"""Returns each position in each range, after the number of its range."""
    owner = np.repeat(np.arange(len(size)), size)
    shift = begin - (np.cumsum(size) - size)
    return owner, np.arange(len(owner)) + shift[owner]


def first_not(begin: np.ndarray, end: np.ndarray,
              is_before: Callable[..., np.ndarray]) -> np.ndarray:
    r"""Returns the first position in each range at which the test fails. The
    test takes the numbers of some ranges, and a position in each of them.
    """
    low, high = begin.astype(np.int64), end.astype(np.int64)
    which = np.flatnonzero(low < high)
    while len(which) > 0:
        middle = (low[which] + high[which]) // 2
        goes_up = is_before(which, middle)
        low[which[goes_up]] = middle[goes_up] + 1
        high[which[~goes_up]] = middle[~goes_up]
        which = which[low[which] < high[which]]
    return low
