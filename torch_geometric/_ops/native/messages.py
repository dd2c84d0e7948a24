r"""Calls `csrc/messages.cpp`."""
import array
from typing import Any

import torch
from torch import Tensor

from torch_geometric._ops.messages import REDUCTIONS, Messages
from torch_geometric._ops.native.adjacency import adjacency
from torch_geometric._ops.native.library import Words, call, describe_block
from torch_geometric._ops.native.tables import (
    Tables,
    as_results,
    new_grads,
    new_output,
)
from torch_geometric._ops.operation import Groups

_ROWS_IN_SUMMARY = dict(zip(REDUCTIONS, (1, 1, 2, 2, 2, 3, 3), strict=True))


def reduce_messages(source: Groups, target: Groups, *inputs: Any) -> Tensor:
    m, tables = Messages(*inputs), Tables()
    out = new_output(m.x,
                     m.reductions.count(',') + 1, target.size, m.x.size(1))
    _call('pyg_reduce_messages', source, target, m, tables(out.flatten(0, 1)))
    return out


def reduce_messages_grads(source: Groups, target: Groups, grad: Tensor,
                          *inputs: Any) -> tuple[Tensor, ...]:
    m, tables = Messages(*inputs[:-1]), Tables()
    rows = sum(_ROWS_IN_SUMMARY[kind] for kind in m.reductions.split(','))
    summaries = new_output(grad, target.size, rows, m.x.size(1))
    grads = new_grads(grad, m.with_grads(inputs[-1]))
    by_source = adjacency(source, target)
    _call('pyg_reduce_messages_grads', source, target, m,
          [*by_source.words, *tables(grad.flatten(0, 1), summaries, *grads)])
    return as_results(grad, grads)


def _call(function: str, source: Groups, target: Groups, m: Messages,
          rest: Words) -> None:
    graph, tables = adjacency(target, source), Tables()
    kinds = array.array('q', map(REDUCTIONS.index, m.reductions.split(',')))
    call(function, [
        *graph.words,
        *tables(*m[:5]),
        m.is_rectified,
        *describe_block(kinds),
        torch.get_num_threads(),
        *rest,
    ])
