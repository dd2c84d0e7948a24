r"""Joins slices in NumPy, whose calls cost less than PyTorch's."""
from array import array

import numpy as np
import torch
from torch import Tensor

from torch_geometric._ops.segment.slices import Columns, Join, Joined
from torch_geometric._torch import as_array

_MAX_TAKEN = 64  # Rows of a graph. For more, a slice costs less than an index.


def _arrays(stored: Columns) -> list[tuple[np.ndarray, np.ndarray]]:
    if __name__ not in stored.described:
        stored.described[__name__] = [(as_array(c.rows), as_array(c.slices))
                                      for c in stored.columns]
    return stored.described[__name__]


def locate_slices(stored: Columns,
                  graphs: list[int]) -> tuple[array, array] | None:
    arrays = _arrays(stored)
    if min(graphs) < 0 or max(graphs) + 1 >= min(len(s) for _, s in arrays):
        return None
    pairs = np.array(graphs, dtype=np.int64)[:, None] + np.arange(2)
    ends = np.array([slices[pairs] for _, slices in arrays])
    sizes = ends[..., 1] - ends[..., 0]
    lengths = [rows.shape[1] for rows, _ in arrays]
    if (ends.min() < 0 or sizes.min() < 0
            or (ends[..., 1].max(axis=1) > lengths).any()):
        return None
    ptr = np.zeros((len(arrays), len(graphs) + 1), dtype=np.int64)
    sizes.cumsum(axis=1, out=ptr[:, 1:])
    return array('q', ends.swapaxes(0, 1).tobytes()), array('q', ptr.tobytes())


def join_slices(stored: Columns, ends: array, ptr: array, joins: list[Join],
                groupings: list[array]) -> Joined | None:
    arrays, out = _arrays(stored), Joined([], [])
    places = np.asarray(ends).reshape(-1, len(arrays), 2)
    bounds = np.asarray(ptr).reshape(len(arrays), -1)
    sizes, count = bounds[:, 1:] - bounds[:, :-1], len(places)

    for number, nodes, is_checked in joins:
        joined = _join(arrays[number][0], places[:, number], bounds[number],
                       sizes[number])
        increments: np.ndarray = np.zeros(count, dtype=np.int64)
        if nodes:
            first = np.array(nodes)[..., None]
            starts = first[:, :-1]
            if is_checked and _has_strays(joined, first[:, 1:] - starts,
                                          sizes[number]):
                return None
            joined += starts.repeat(sizes[number], axis=1)
            increments = (starts.swapaxes(0, 1).ravel().reshape(count, 2, 1)
                          if len(nodes) == 2 else starts.ravel())
        column = stored.columns[number]
        shape = (*column.before, joined.shape[1], *column.after)
        out.columns.append((_own(joined.reshape(shape)), _own(bounds[number]),
                            _own(increments)))

    for grouping in map(np.asarray, groupings):
        graphs = np.arange(count, dtype=np.int64)
        out.groupings.append(
            (_own(graphs.repeat(grouping[1:] - grouping[:-1])),
             _own(grouping)))
    return out


def _join(rows: np.ndarray, ends: np.ndarray, ptr: np.ndarray,
          sizes: np.ndarray) -> np.ndarray:
    # `take` would first copy the whole of a storage that is not contiguous.
    if rows.flags.c_contiguous and ptr[-1] < _MAX_TAKEN * len(ends):
        index = (ends[:, 0] - ptr[:-1]).repeat(sizes)
        index += np.arange(len(index))
        return rows.take(index, axis=1)
    return np.concatenate([rows[:, i:j] for i, j in ends.tolist()], axis=1)


def _has_strays(index: np.ndarray, counts: np.ndarray,
                sizes: np.ndarray) -> bool:
    return index.size > 0 and bool(index.min() < 0 or
                                   (index >= counts.repeat(sizes, 1)).any())


def _own(values: np.ndarray) -> Tensor:
    # On the memory of an array, a tensor could not be resized.
    return torch.from_numpy(values).clone(
        memory_format=torch.contiguous_format)
