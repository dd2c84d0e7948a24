r"""Draws edges for many nodes at once: the same ones as `choose.h`.

Each function takes a range of edges and a stream for each node, and returns a
row of :obj:`count` edges for each, filled up with -1.
"""
import numpy as np

from torch_geometric._ops.backends.reference.ranges import first_not, spread
from torch_geometric._ops.backends.reference.rng import below
from torch_geometric._ops.sampling.csc_graph import running_mass

FINE_BITS = 16


def with_repeats(begin: np.ndarray, size: np.ndarray, count: int,
                 streams: np.ndarray) -> np.ndarray:
    drawn = below(streams[:, None], np.arange(count), size[:, None])
    return begin[:, None] + drawn


def distinct(begin: np.ndarray, size: np.ndarray, count: int,
             streams: np.ndarray) -> np.ndarray:
    r"""Floyd's algorithm, for fewer edges than there are. A draw that is taken
    gives way to the last edge that it could have drawn.
    """
    steps = np.arange(count)
    last = size[:, None] - count + steps
    drawn = below(streams[:, None], steps, last + 1)

    order = np.argsort(drawn, axis=1, kind='stable')
    ranked = np.take_along_axis(drawn, order, 1)
    is_taken = np.zeros(drawn.shape, dtype=bool)
    np.put_along_axis(is_taken, order[:, 1:], ranked[:, 1:] == ranked[:, :-1],
                      1)
    # A draw is also taken if an earlier one gave way to it.
    earlier = drawn - last[:, :1]
    row, step = np.nonzero((earlier >= 0) & (earlier < steps) & ~is_taken)
    while (follows := is_taken[row, earlier[row, step]]).any():
        is_taken[row[follows], step[follows]] = True
        row, step = row[~follows], step[~follows]
    return begin[:, None] + np.where(is_taken, last, drawn)


def by_weight(begin: np.ndarray, size: np.ndarray, count: int,
              streams: np.ndarray, replace: bool, weight: np.ndarray,
              mass: np.ndarray) -> np.ndarray:
    out = np.full((len(size), count), -1)
    # Each job: its nodes, their masses, where those start, its first draw.
    jobs = [(np.arange(len(size)), mass, begin, 0, False)]
    while jobs:
        rows, mass, start, first, is_rescaled = jobs.pop()
        left = (mass[start + size[rows]] - mass[start]).astype(np.int64)
        hole_at = hole_mass = np.zeros((len(rows), 0), dtype=np.int64)
        for i in range(first, count):
            goes_on = left > 0
            is_coarse = goes_on & (left >> FINE_BITS < size[rows])
            if is_coarse.any() and not (is_rescaled and i == first):
                some = rows[is_coarse]
                taken = out[some, :0 if replace else i]
                masses = _rescaled(begin[some], size[some], weight, taken)
                jobs.append((some, *masses, i, True))
                goes_on &= ~is_coarse
            if not goes_on.all():
                rows, start, left, hole_at, hole_mass = (x[goes_on]
                                                         for x in (rows, start,
                                                                   left,
                                                                   hole_at,
                                                                   hole_mass))
            if len(rows) == 0:
                break

            # The point lies on a line from which the taken edges are cut out.
            point = below(streams[rows], i, left)
            is_passed = hole_at <= point[:, None]
            cut = (hole_mass * is_passed).sum(axis=1)
            at = _locate(mass, start, size[rows], point + cut)
            out[rows, i] = at - start
            if not replace:
                added = (mass[at + 1] - mass[at]).astype(np.int64)
                before = (mass[at] - mass[start]).astype(np.int64)
                hole_at = hole_at - added[:, None] * ~is_passed
                hole_at = np.column_stack([hole_at, before - cut])
                hole_mass = np.column_stack([hole_mass, added])
                left = left - added
    return np.where(out < 0, -1, begin[:, None] + out)


def _locate(mass: np.ndarray, start: np.ndarray, size: np.ndarray,
            point: np.ndarray) -> np.ndarray:
    origin, goal = mass[start], point.astype(np.uint64)
    return first_not(start, start + size - 1,
                     lambda i, at: mass[at + 1] - origin[i] <= goal[i])


def _rescaled(begin: np.ndarray, size: np.ndarray, weight: np.ndarray,
              taken: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    r"""The weights that are left are too small for the scale of the taken."""
    start = np.cumsum(size) - size
    weights = weight[spread(begin, size)[1]]
    weights[start[:, None] + taken] = 0
    return running_mass(weights, size), start
