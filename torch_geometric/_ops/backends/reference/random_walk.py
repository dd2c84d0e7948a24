r"""Takes a step of all walks at once: the same one as `random_walk.cpp`."""
import numpy as np
import torch
from torch import Tensor

from torch_geometric._ops.backends.reference.ranges import first_not, spread
from torch_geometric._ops.backends.reference.rng import below, branch, fraction
from torch_geometric._torch import as_array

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
        if len(rows) > 0:
            out[rows] = self._at_long_odds(begin[rows], size[rows],
                                           previous[rows], streams[rows])
        return out

    def _edges_to(self, nodes: np.ndarray, begin: np.ndarray,
                  size: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        first = first_not(begin, begin + size,
                          lambda i, edge: self.index[edge] < nodes[i])
        end = first_not(begin, begin + size,
                        lambda i, edge: self.index[edge] <= nodes[i])
        return first, end - first

    def _at_long_odds(self, begin: np.ndarray, size: np.ndarray,
                      previous: np.ndarray, streams: np.ndarray) -> np.ndarray:
        r"""The way back gets a share of its own, so that its odds lower no
        others. The tries stop where counting would cost no more.
        """
        back, num_back = self._edges_to(previous, begin, size)
        high, back_mass = self.odds[1:].max(), num_back * self.odds[BACK]
        tries = np.minimum(size, self.edges_of(previous)[1])
        out, draw = np.full(len(begin), -1), 2 * TRIES + 2
        while len(rows := np.flatnonzero((out < 0) & (tries > 0))) > 0:
            own, mass = streams[rows], back_mass[rows]
            edges = begin[rows] + below(own, draw + 1, size[rows])
            moves = self._moves(edges, previous[rows])
            is_taken = (moves != BACK) & (fraction(own, draw + 2) * high
                                          < self.odds[moves])
            out[rows] = np.where(
                fraction(own, draw) * (mass + size[rows] * high) < mass,
                back[rows] + below(own, draw + 1, num_back[rows]),
                np.where(is_taken, edges, -1))
            tries, draw = tries - 1, draw + 3
        for row in np.flatnonzero(out < 0):
            out[row] = self._by_counting(begin[row], size[row], previous[row],
                                         back[row] + np.arange(num_back[row]),
                                         streams[row])
        return out

    def _moves(self, edges: np.ndarray, previous: np.ndarray) -> np.ndarray:
        nodes = self.index[edges]
        begin, size = self.edges_of(previous)
        at = first_not(begin, begin + size,
                       lambda i, edge: self.index[edge] < nodes[i])
        is_shared = self.index.take(at, mode='clip') == nodes
        moves = np.where(is_shared & (at < begin + size), AROUND, AWAY)
        return np.where(nodes == previous, BACK, moves)

    def _by_counting(self, begin: int, size: int, previous: int,
                     back: np.ndarray, stream: np.uint64) -> int:
        row = self.index[begin:begin + size]
        behind = self.index[self.ptr[previous]:self.ptr[previous + 1]]
        shorter, longer = sorted([row, behind], key=len)
        found = longer.take(longer.searchsorted(shorter), mode='clip')
        shared = np.unique(shorter[(found == shorter) & (found != previous)])
        first = row.searchsorted(shared)
        around = begin + spread(first,
                                row.searchsorted(shared, 'right') - first)[1]

        counts = [len(back), len(around), size - len(back) - len(around)]
        totals = np.cumsum(counts * self.odds)
        move = (totals[:2] <= fraction(stream, 2 * TRIES) * totals[-1]).sum()
        rank = below(stream, 2 * TRIES + 1, counts[move])[0]
        if move != AWAY:
            return (back, around)[move][rank]
        near = np.sort(np.concatenate([back, around]))
        return begin + rank + (near - np.arange(len(near))
                               <= begin + rank).sum()
