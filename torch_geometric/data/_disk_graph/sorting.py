r"""Sorts edges that do not fit in memory, in two passes over their files."""
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch

from torch_geometric._ops import ordered_times, running_mass, stable_order
from torch_geometric.data._disk_graph import arrays as _arrays
from torch_geometric.data._disk_graph.arrays import Arrays, Entry, chunks

Column = tuple[Callable[[slice], Any], np.ndarray]  # Its source and its file.


def sort_by_target(files: Arrays, edges: np.ndarray, sizes: tuple[int, int],
                   time: Callable[[slice], Any] | None,
                   weight: Callable[[slice], Any] | None) -> dict[str, Entry]:
    r"""Writes what a sampler needs: the edges by target, then by time, and
    then in their given order.
    """
    count = edges.shape[1]
    sources: dict[str, tuple[Any, Any]] = dict(
        perm=(lambda part: np.arange(part.start, part.stop), np.int64),
        row=(edges[0].__getitem__, np.int32 if sizes[0] < 2**31 else np.int64))
    if time is not None:
        sources['time'] = time, np.int64
    if weight is not None:
        sources['weight'] = weight, np.float64

    entries, columns = {}, {}
    for name, (source, dtype) in sources.items():
        entries[name], out = files.create((count, ), dtype)
        columns[name] = source, out
    entries['colptr'], ptr = files.create((sizes[1] + 1, ), np.int64)
    scratch, targets = files.create((count, ), np.int64)
    if weight is not None:
        entries['mass'], mass = files.create((count + 1, ), np.int64)

    _count(edges[1], ptr)
    every = [*columns.values(), (edges[1].__getitem__, targets)]
    for nodes, part in _into_buckets(edges[1], ptr, every):
        if time is None:
            order = stable_order(torch.from_numpy(targets[part] - nodes.start),
                                 int(nodes.stop - nodes.start)).numpy()
        else:
            order = np.lexsort([columns['time'][1][part], targets[part]])
        for _, out in columns.values():
            out[part] = out[part][order]
        if weight is not None:
            own = running_mass(columns['weight'][1][part],
                               np.diff(ptr[nodes.start:nodes.stop + 1]))
            mass[part.start:part.stop + 1] = (own.view(np.int64) +
                                              mass[part.start])
    del targets, every
    files.remove(scratch)
    return entries


def sort_pairs(files: Arrays, edges: np.ndarray, sizes: tuple[int,
                                                              int]) -> Entry:
    r"""Writes a sorted key for each edge, by which negatives avoid it."""
    entry, keys = files.create((edges.shape[1], ), np.int64)
    scratch, ptr = files.create((sizes[0] + 1, ), np.int64)
    _count(edges[0], ptr)
    column = (lambda part: edges[0, part] * sizes[1] + edges[1, part], keys)
    for _, part in _into_buckets(edges[0], ptr, [column]):
        keys[part].sort()
    del ptr
    files.remove(scratch)
    return entry


def as_ordered(time: torch.Tensor, as_float: bool) -> np.ndarray:
    return ordered_times(time, as_float).numpy()


def _count(nodes: np.ndarray, ptr: np.ndarray) -> None:
    for part in chunks(len(nodes)):
        ones = torch.ones((), dtype=torch.long, device='cpu')
        torch.from_numpy(ptr[1:]).scatter_add_(
            0, torch.from_numpy(nodes[part]),
            ones.expand(part.stop - part.start))
    for part in chunks(len(ptr) - 1):
        ptr[part.start:part.stop + 1] = ptr[part.start:part.stop + 1].cumsum()


def _into_buckets(nodes: np.ndarray, ptr: np.ndarray,
                  columns: list[Column]) -> Iterator[tuple[slice, slice]]:
    r"""Moves each edge to the stretch of its node's bucket, keeping their
    order, and yields the nodes and the stretch of each bucket.
    """
    marks = np.arange(0, len(nodes), _arrays.CHUNK_BYTES // 16)
    bounds = np.unique(np.r_[0,
                             ptr.searchsorted(marks, 'right') - 1,
                             len(ptr) - 1])
    ends = ptr[bounds]
    for part in chunks(len(nodes)):
        bucket = bounds.searchsorted(nodes[part], 'right') - 1
        # NumPy sorts keys of 16 bits in linear time.
        small = bucket.astype(np.min_scalar_type(len(bounds)))
        order = small.argsort(kind='stable')
        counts = np.bincount(bucket, minlength=len(bounds))
        starts = counts.cumsum() - counts
        for source, out in columns:
            values = source(part)[order]
            for i in np.flatnonzero(counts):
                out[ends[i]:ends[i] +
                    counts[i]] = values[starts[i]:][:counts[i]]
        ends += counts
    for first, last in zip(bounds, bounds[1:], strict=False):
        yield slice(first, last), slice(ptr[first], ptr[last])
