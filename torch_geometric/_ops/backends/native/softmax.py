r"""Calls `csrc/message/softmax.cpp`."""
import array

import torch
from torch import Tensor

from torch_geometric._ops.backends.native.csr import packed
from torch_geometric._ops.backends.native.ffi import (
    call,
    describe_block,
    new_output,
    tables,
)
from torch_geometric._ops.sparse.index import ScatterIndex


def softmax_rows(groups: ScatterIndex, rows: Tensor, slope: float) -> Tensor:
    return _softmax(groups, rows, slope, rows, None, None)


def softmax_grads(groups: ScatterIndex, grad: Tensor, weights: Tensor,
                  rows: Tensor | None, slope: float) -> Tensor:
    return _softmax(groups, grad, slope, rows, grad, weights)


def _softmax(groups: ScatterIndex, like: Tensor, slope: float, *inputs:
             Tensor | None) -> Tensor:
    graph = packed(groups, groups)
    out, block = new_output(like, *like.shape), array.array('d', [slope])
    call('pyg_softmax', [
        *graph.words,
        *tables(*inputs),
        *describe_block(block),
        torch.get_num_threads(),
        *tables(out),
    ])
    return out
