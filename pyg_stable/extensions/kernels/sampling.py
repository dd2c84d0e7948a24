"""Walks and samples on a CSR matrix, in the forms that the extensions give."""
import weakref
from typing import Any

import torch
from torch import Tensor

from pyg_stable.extensions.kernels.matrix import sorting_order
from torch_geometric import _ops
from torch_geometric._torch import count_edits
from torch_geometric.index import index2ptr

# To check a graph reads all of it, and a batch should cost what it samples.
_checked: dict[int, tuple[Any, _ops.CSCGraph, int]] = {}


def checked_graph(ptr: Tensor, index: Tensor) -> tuple[_ops.CSCGraph, int]:
    """Returns it with its number of nodes. It is kept while `index` lives."""
    state = [(x.data_ptr(), len(x), x.is_inference() or count_edits(x))
             for x in (ptr, index)]
    known = _checked.get(id(index))
    if known is None or known[0] != state:
        if known is None:
            weakref.finalize(index, _checked.pop, id(index), None)
        size = max(len(ptr) - 1, int(index.max()) + 1 if len(index) else 0)
        known = state, _ops.CSCGraph(ptr.detach(), index.detach(), size), size
        _checked[id(index)] = known
    return known[1], known[2]


def sample(ptr: Tensor, index: Tensor, seeds: Tensor, fan_outs: list[int],
           **options: bool) -> _ops.Sample:
    graph, size = checked_graph(ptr, index)
    return _ops.sample_neighbors([graph], [size], {0: seeds}, [fan_outs],
                                 **options)


def walk(row: Tensor, col: Tensor, start: Tensor, size: int, length: int,
         p: float, q: float, with_edges: bool) -> tuple[Tensor, Tensor]:
    """Names an edge by its place in `row`, and a step at a dead end by -1."""
    _ops.check_range(row, size)
    order = sorting_order(row, col, size, size)
    if order is not None:
        row, col = row[order], col[order]
    nodes = _ops.random_walk(index2ptr(row, size), col, start, length, p, q)
    if not with_edges or len(row) == 0:
        return nodes, torch.full_like(nodes[:, 1:], -1)
    keys, steps = row * size + col, nodes[:, :-1] * size + nodes[:, 1:]
    edges = torch.searchsorted(keys, steps).clamp_(max=len(keys) - 1)
    return nodes, (edges if order is None else order[edges]).where(
        keys[edges] == steps, -1)


def edge_sample(start: Tensor, rowptr: Tensor, count: int,
                factor: float) -> Tensor:
    """Draws `count` distinct edges of each node, or else a share of them."""
    _ops.check_range(start, len(rowptr) - 1)
    degree = rowptr[start + 1] - rowptr[start]
    wanted = (degree * float(factor)).ceil() if count < 1 else torch.full_like(
        degree, count)
    owner = torch.repeat_interleave(degree)
    rank = torch.arange(
        len(owner), device=owner.device) - (degree.cumsum(0) - degree)[owner]
    order = torch.randperm(len(owner), device='cpu').to(owner.device)
    order = order[_ops.stable_order(owner[order], len(start))]
    return (rowptr[start][owner] + rank[order])[rank < wanted[owner]]


def induced(ptr: Tensor, index: Tensor,
            nodes: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Returns the rows, columns and entries between these nodes."""
    out = sample(ptr, index, nodes, [], is_induced=True)
    row, col, entry = (x[0].to(ptr.device)
                       for x in (out.targets, out.sources, out.edges))
    return row, col, entry
