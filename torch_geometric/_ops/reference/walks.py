r"""Takes a step of all walks at once: the same one as `csrc/walks.cpp`."""
import numpy as np
import torch
from torch import Tensor

from torch_geometric._ops.ranges import first_not
from torch_geometric._ops.reference.draws import below, branch, fraction
from torch_geometric._runtime import as_array

BACK, AROUND, AWAY = range(3)
TRIES = 24


def walk(ptr: Tensor, index: Tensor, starts: Tensor, length: int,
         odds: list[float], key: int) -> Tensor:
    graph = _Graph(as_array(ptr), as_array(index), np.array(odds))
    out = np.empty((length + 1, len(starts)), dtype=np.int64)
    out[0] = as_array(starts)
    streams = branch(key, np.arange(len(starts)))
    for step in range(1, length + 1):
        begin, size = graph.edges_of(out[step - 1])
        edges = begin + below(streams, step, size)
        if min(odds) < 1 and step > 1:
            some = np.flatnonzero(size > 1)
            edges[some] = graph.biased_edges(begin[some], size[some],
                                             out[step - 2, some],
                                             branch(streams[some], step))
        out[step] = out[step - 1]
        out[step, size > 0] = graph.index[edges[size > 0]]
        if ((out[step] < 0) | (out[step] >= len(ptr) - 1)).any():
            raise IndexError('A walk has left the graph')
    return torch.tensor(out.T.copy(), device='cpu')


class _Graph:
    def __init__(self, ptr: np.ndarray, index: np.ndarray,
                 odds: np.ndarray) -> None:
        self.ptr, self.index, self.odds = ptr, index, odds

    def edges_of(self, nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        begin, end = self.ptr[nodes].astype(np.int64), self.ptr[nodes + 1]
        if ((begin < 0) | (begin > end) | (end > len(self.index))).any():
            raise IndexError('A walk has left the graph')
        return begin, end - begin

    def biased_edges(self, begin: np.ndarray, size: np.ndarray,
                     previous: np.ndarray, streams: np.ndarray) -> np.ndarray:
        out, rows = np.empty_like(begin), np.arange(len(begin))
        for i in range(TRIES):
            out[rows] = begin[rows] + below(streams[rows], 2 * i, size[rows])
            odds = self.odds[self._moves(out[rows], previous[rows])]
            rows = rows[fraction(streams[rows], 2 * i + 1) >= odds]
            if len(rows) == 0:
                break
        # Odds far from each other would make the tries go on for ever.
        for row in rows:
            out[row] = self._by_counting(begin[row] + np.arange(size[row]),
                                         previous[row], streams[row])
        return out

    def _moves(self, edges: np.ndarray, previous: np.ndarray) -> np.ndarray:
        nodes = self.index[edges]
        begin, size = self.edges_of(previous)
        at = first_not(begin, begin + size,
                       lambda i, edge: self.index[edge] < nodes[i])
        is_shared = self.index.take(at, mode='clip') == nodes
        moves = np.where(is_shared & (at < begin + size), AROUND, AWAY)
        return np.where(nodes == previous, BACK, moves)

    def _by_counting(self, edges: np.ndarray, previous: int,
                     stream: np.uint64) -> int:
        moves = self._moves(edges, np.full(len(edges), previous))
        totals = np.cumsum(np.bincount(moves, minlength=3) * self.odds)
        point = fraction(stream, 2 * TRIES) * totals[-1]
        edges = edges[moves == (totals[:2] <= point).sum()]
        return edges[below(stream, 2 * TRIES + 1, len(edges))[0]]
