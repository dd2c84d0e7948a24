r"""Reduces weighted copies by sum, mean, max and min."""
from typing import Any

import torch
from torch import Tensor

from torch_geometric._ops.backends.triton.csr import TiledCSR, tiled
from torch_geometric._ops.backends.triton.kernels import extremes
from torch_geometric._ops.backends.triton.launch import flat_tile, launch
from torch_geometric._ops.backends.triton.sddmm import edge_dots
from torch_geometric._ops.backends.triton.spmm import (
    merge_hubs,
    normalized_sum,
)
from torch_geometric._ops.message.gspmm import Messages
from torch_geometric._ops.sparse.index import ScatterIndex

_SIGNS = {'amax': 1, 'amin': -1}
_NORMS = {'sum': 'none', 'mean': 'mean'}


def reduce_messages(source: ScatterIndex, target: ScatterIndex,
                    **inputs: Any) -> Tensor:
    m = Messages(**inputs)
    return torch.stack([
        _extreme(tiled(target, source), m,
                 kind) if kind in _SIGNS else normalized_sum(
                     source, target, m.x, m.weight, _NORMS[kind], False, False)
        for kind in m.reductions.split(',')
    ])


def reduce_messages_grads(source: ScatterIndex, target: ScatterIndex,
                          grad: Tensor, for_edges: bool,
                          **inputs: Any) -> tuple[Tensor, ...]:
    m = Messages(**inputs)
    rows, by_source = tiled(target, source), tiled(source, target)
    wanted = m.with_grads(for_edges)
    grads = {
        name: m.x.new_zeros(0 if x is None else x.shape)
        for name, x in wanted.items()
    }
    for kind, part in zip(m.reductions.split(','), grad, strict=True):
        best = None
        if kind in _SIGNS:
            best = _extreme(rows, m, kind)
            part = part / _sum_of_wins(rows, m, best, None).clamp_(min=1)
            grads['x'] += _sum_of_wins(by_source, m, best, part)
        else:
            if kind == 'mean':
                part = part / rows.ptr.diff().clamp_(min=1).view(-1, 1)
            grads['x'] += normalized_sum(source, target, part, m.weight,
                                         'none', False, True)
        if wanted['weight'] is not None:
            grads['weight'] += edge_dots(rows, rows.other, m.x,
                                         part.unsqueeze(1), rows.slots,
                                         m.weight, best)
    return tuple(grads.values())


def _extreme(rows: TiledCSR, m: Messages, kind: str) -> Tensor:
    out, spare = rows.new_results(m.x, m.x.size(1))
    count, tile = flat_tile(m.x.size(1))
    launch(extremes.extreme, (rows.num_pieces, count), rows.pieces, rows.other,
           rows.slots, m.x, m.weight, out, spare, rows.size, SIGN=_SIGNS[kind],
           **tile)
    return merge_hubs(rows, out, spare, _SIGNS[kind])


def _sum_of_wins(rows: TiledCSR, m: Messages, best: Tensor,
                 shares: Tensor | None) -> Tensor:
    out, spare = rows.new_results(m.x, m.x.size(1))
    count, tile = flat_tile(m.x.size(1))
    launch(extremes.sum_of_wins, (rows.num_pieces, count), rows.pieces,
           rows.other, rows.slots, m.x, m.weight, best, shares, out, spare,
           rows.size, **tile)
    return merge_hubs(rows, out, spare)
