r"""Reduces weighted copies by sum, mean, max and min."""
from typing import Any

import torch
from torch import Tensor

from torch_geometric._ops import messages
from torch_geometric._ops.messages import Messages
from torch_geometric._ops.operation import Groups
from torch_geometric._ops.triton.kernels import extremes
from torch_geometric._ops.triton.launch import flat_tile, launch
from torch_geometric._ops.triton.products import (
    edge_dots,
    merge_hubs,
    normalized_sum,
)
from torch_geometric._ops.triton.rows import Rows, rows_of

_SIGNS = {'amax': 1, 'amin': -1}
_NORMS = {'sum': 'none', 'mean': 'mean'}


def reduce_messages(source: Groups, target: Groups, *inputs: Any) -> Tensor:
    m = Messages(*inputs)
    if not _is_covered(m):
        return messages.reduce_messages.plain(source, target, *m)
    return torch.stack([
        _extreme(rows_of(target, source), m,
                 kind) if kind in _SIGNS else normalized_sum(
                     source, target, m.x, m.weight, _NORMS[kind], False, False)
        for kind in m.reductions.split(',')
    ])


def reduce_messages_grads(source: Groups, target: Groups, grad: Tensor,
                          *inputs: Any) -> tuple[Tensor, ...]:
    m = Messages(*inputs[:-1])
    if not _is_covered(m):
        return messages.reduce_messages_grads.plain(source, target, grad,
                                                    *inputs)
    rows, by_source = rows_of(target, source), rows_of(source, target)
    wanted = m.with_grads(inputs[-1])
    grads = [m.x.new_zeros(0 if x is None else x.shape) for x in wanted]
    for kind, part in zip(m.reductions.split(','), grad, strict=True):
        best = None
        if kind in _SIGNS:
            best = _extreme(rows, m, kind)
            part = part / _sum_of_wins(rows, m, best, None).clamp_(min=1)
            grads[0] += _sum_of_wins(by_source, m, best, part)
        else:
            if kind == 'mean':
                part = part / rows.ptr.diff().clamp_(min=1).view(-1, 1)
            grads[0] += normalized_sum(source, target, part, m.weight, 'none',
                                       False, True)
        if wanted[1] is not None:
            grads[1] += edge_dots(rows, rows.other, m.x, part.unsqueeze(1),
                                  rows.slots, m.weight, best)
    return tuple(grads)


def _is_covered(m: Messages) -> bool:
    r"""No layer sends others here: see :func:`why_aggregation_is_plain`."""
    return (m.edge_attr is None and not m.is_rectified
            and set(m.reductions.split(',')) <= {*_SIGNS, *_NORMS})


def _extreme(rows: Rows, m: Messages, kind: str) -> Tensor:
    out, spare = rows.new_results(m.x, m.x.size(1))
    count, tile = flat_tile(m.x.size(1))
    launch(extremes.extreme, (rows.num_pieces, count), rows.pieces, rows.other,
           rows.slots, m.x, m.weight, out, spare, rows.size, SIGN=_SIGNS[kind],
           **tile)
    return merge_hubs(rows, out, spare, _SIGNS[kind])


def _sum_of_wins(rows: Rows, m: Messages, best: Tensor,
                 shares: Tensor | None) -> Tensor:
    out, spare = rows.new_results(m.x, m.x.size(1))
    count, tile = flat_tile(m.x.size(1))
    launch(extremes.sum_of_wins, (rows.num_pieces, count), rows.pieces,
           rows.other, rows.slots, m.x, m.weight, best, shares, out, spare,
           rows.size, **tile)
    return merge_hubs(rows, out, spare)
