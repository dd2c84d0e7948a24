r"""The products of a spline, as one matrix product for each cell of its grid.

The edges in a cell use the same matrices, and the first of them names it.
A GPU takes all cells at once, in :mod:`spline_tiles`.
"""
from collections.abc import Iterator

import torch
from torch import Tensor

from torch_geometric._ops.backends.reference.spline_tiles import Tiles
from torch_geometric._ops.dispatch import devices


def _pays_to_tile(x: Tensor) -> bool:
    return not x.is_cpu and x.numel() > 0 and devices.has_embedding_bag(x)


def _cells(index: Tensor, x: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
    r"""Yields blocks of edges that lie in one cell, with its matrices."""
    cells, order = index[:, 0].sort(stable=True)
    sizes = cells.unique_consecutive(return_counts=True)[1].tolist()
    elements = 2**19 if x.is_cpu else 2**25
    step = max(elements // max(index.size(1) * x.size(1), 1), 1)
    for edges in order.split(sizes):
        matrices = index[edges[:1]].view(-1)
        for block in edges.split(step):
            yield block, matrices


def _expanded(x: Tensor, basis: Tensor, edges: Tensor) -> Tensor:
    x, basis = x.index_select(0, edges), basis.index_select(0, edges)
    return (basis.unsqueeze(2) * x.unsqueeze(1)).flatten(1)


def spline_rows(x: Tensor, weight: Tensor, basis: Tensor,
                index: Tensor) -> Tensor:
    if _pays_to_tile(x):
        return Tiles(index, len(weight)).rows(x, weight, basis)
    out, weight = x.new_empty(len(x), weight.size(2)), weight.contiguous()
    for edges, matrices in _cells(index, x):
        stacked = weight.index_select(0, matrices).flatten(0, 1)
        out[edges] = _expanded(x, basis, edges) @ stacked
    return out


def spline_weights(x: Tensor, y: Tensor, basis: Tensor, index: Tensor,
                   size: int) -> Tensor:
    if _pays_to_tile(x):
        return Tiles(index, size).weights(x, y, basis)
    out = x.new_zeros(size, x.size(1), y.size(1))
    for edges, matrices in _cells(index, x):
        product = _expanded(x, basis, edges).t() @ y.index_select(0, edges)
        # A small closed spline uses a matrix twice. This adds those in order.
        distinct, inverse = matrices.unique(return_inverse=True)
        merge = inverse == torch.arange(len(distinct), device=x.device)[:,
                                                                        None]
        product = merge.to(x.dtype) @ product.view(len(matrices), -1)
        out[distinct] += product.view(len(distinct), x.size(1), y.size(1))
    return out


def spline_basis(x: Tensor, weight: Tensor, y: Tensor,
                 index: Tensor) -> Tensor:
    if _pays_to_tile(x):
        return Tiles(index, len(weight)).basis(x, weight, y)
    out = x.new_empty(index.shape)
    for edges, matrices in _cells(index, x):
        stacked = weight.index_select(0, matrices).flatten(0, 1)
        rows = y.index_select(0, edges) @ stacked.t()
        rows = rows.view(len(edges), len(matrices), x.size(1))
        out[edges] = (rows * x.index_select(0, edges).unsqueeze(1)).sum(dim=2)
    return out
