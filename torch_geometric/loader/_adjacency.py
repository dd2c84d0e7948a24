r"""What the subgraph samplers ask of a :class:`SparseTensor`, without one."""
import functools
from typing import Any

from torch import Tensor

import torch_geometric.backend
import torch_geometric.typing
from torch_geometric._ops import (
    CSCGraph,
    check_range,
    random_walk,
    sample_neighbors,
)
from torch_geometric.index import index2ptr, ptr2index


def adjacency_class() -> Any:
    if (torch_geometric.typing.WITH_COMPILED_SPARSE
            and torch_geometric.backend.use_extensions):
        return torch_geometric.typing.SparseTensor
    return Adjacency


class Adjacency:
    r"""A square matrix whose entries are sorted by row and then by column."""
    def __init__(self, *, col: Tensor, value: Tensor, sparse_sizes: tuple[int,
                                                                          int],
                 row: Tensor | None = None, rowptr: Tensor | None = None,
                 is_sorted: bool = False, trust_data: bool = False) -> None:
        self.num_nodes = sparse_sizes[0]
        if row is None:
            assert rowptr is not None
            row = ptr2index(rowptr, len(col))
        if not trust_data:
            check_range(row, self.num_nodes)
            check_range(col, self.num_nodes)
        row, col = row.long(), col.long()
        if not is_sorted:
            order = col.argsort(stable=True)
            order = order[row[order].argsort(stable=True)]
            row, col, value = row[order], col[order], value[order]
        self.storage = _Storage(row, col, value, self.num_nodes)

    def sparse_size(self, dim: int) -> int:
        return self.num_nodes

    size = sparse_size

    def nnz(self) -> int:
        return len(self.storage.col())

    def coo(self) -> tuple[Tensor, Tensor, Tensor]:
        return self.storage.row(), self.storage.col(), self.storage.value()

    def csr(self) -> tuple[Tensor, Tensor, Tensor]:
        return self.storage.rowptr(), self.storage.col(), self.storage.value()

    def t(self) -> 'Adjacency':
        row, col, value = self.coo()
        order = col.argsort(stable=True)
        return _sorted(col[order], row[order], value[order], self.num_nodes)

    def random_walk(self, start: Tensor, walk_length: int) -> Tensor:
        return random_walk(*self.csr()[:2], start, walk_length)

    def saint_subgraph(self, nodes: Tensor) -> tuple['Adjacency', Tensor]:
        r"""Takes rising nodes, and also returns the entries between them."""
        out = sample_neighbors([self._relation], [self.num_nodes], {0: nodes},
                               [[]], is_induced=True)
        value = self.storage.value()[out.edges[0]]
        adj = _sorted(out.targets[0], out.sources[0], value, len(nodes))
        return adj, out.edges[0]

    def __getattr__(self, name: str) -> Any:
        # A subclass of a sampler may use any method of `SparseTensor`.
        if (name.startswith('_') or 'storage' not in vars(self)
                or not torch_geometric.typing.WITH_TORCH_SPARSE):
            raise AttributeError(name)
        row, col, value = self.coo()
        matrix = torch_geometric.typing.SparseTensor(
            row=row, col=col, value=value, sparse_sizes=(self.num_nodes, ) * 2,
            is_sorted=True, trust_data=True)
        return getattr(matrix, name)

    @functools.cached_property
    def _relation(self) -> CSCGraph:
        return CSCGraph(*self.csr()[:2], self.num_nodes)


def edge_mass(adj: Any) -> Tensor:
    r"""The running sum of each edge's odds in GraphSAINT."""
    row, col, _ = adj.coo()
    if len(row) == 0:
        raise ValueError('The graph has no edge to sample. Use '
                         "'GraphSAINTRandomWalkSampler', which draws nodes")
    degrees = adj.storage.rowcount()[row], adj.storage.colcount()[col]
    return (1 / degrees[0].double() + 1 / degrees[1].double()).cumsum(0)


def _sorted(row: Tensor, col: Tensor, value: Tensor, size: int) -> Adjacency:
    return Adjacency(row=row, col=col, value=value, sparse_sizes=(size, size),
                     is_sorted=True, trust_data=True)


class _Storage:
    def __init__(self, row: Tensor, col: Tensor, value: Tensor,
                 size: int) -> None:
        self._row, self._col, self._value = row, col, value
        self._ptr = index2ptr(row, size)

    def row(self) -> Tensor:
        return self._row

    def col(self) -> Tensor:
        return self._col

    def value(self) -> Tensor:
        return self._value

    def rowptr(self) -> Tensor:
        return self._ptr

    def rowcount(self) -> Tensor:
        return self._ptr.diff()

    def colcount(self) -> Tensor:
        return self._col.bincount(minlength=len(self._ptr) - 1)
