r"""Calls `csrc/message/gspmm.cpp`."""
import array
from typing import Any

import torch
from torch import Tensor

from torch_geometric._ops.backends.native.csr import packed
from torch_geometric._ops.backends.native.ffi import (
    Words,
    call,
    describe_block,
    new_output,
    tables,
)
from torch_geometric._ops.backends.native.outputs import as_results, new_grads
from torch_geometric._ops.message.gspmm import REDUCTIONS, Messages
from torch_geometric._ops.sparse.index import ScatterIndex

_ROWS_IN_SUMMARY = dict(zip(REDUCTIONS, (1, 1, 2, 2, 2, 3, 3), strict=True))


def reduce_messages(source: ScatterIndex, target: ScatterIndex,
                    **inputs: Any) -> Tensor:
    m = Messages(**inputs)
    out = new_output(m.x,
                     m.reductions.count(',') + 1, target.size, m.x.size(1))
    _call('pyg_reduce_messages', source, target, m, tables(out.flatten(0, 1)))
    return out


def reduce_messages_grads(source: ScatterIndex, target: ScatterIndex,
                          grad: Tensor, for_edges: bool,
                          **inputs: Any) -> tuple[Tensor, ...]:
    m = Messages(**inputs)
    rows = sum(_ROWS_IN_SUMMARY[kind] for kind in m.reductions.split(','))
    summaries = new_output(grad, target.size, rows, m.x.size(1))
    grads = new_grads(grad, m.with_grads(for_edges))
    by_source = packed(source, target)
    _call('pyg_reduce_messages_grads', source, target, m, [
        *by_source.words,
        *tables(grad.flatten(0, 1), summaries, *grads.values())
    ])
    return as_results(grad, grads.values())


def _call(function: str, source: ScatterIndex, target: ScatterIndex,
          m: Messages, rest: Words) -> None:
    graph = packed(target, source)
    kinds = array.array('q', map(REDUCTIONS.index, m.reductions.split(',')))
    call(function, [
        *graph.words,
        *tables(*m.with_grads(True).values()),
        m.is_rectified,
        *describe_block(kinds),
        torch.get_num_threads(),
        *rest,
    ])
