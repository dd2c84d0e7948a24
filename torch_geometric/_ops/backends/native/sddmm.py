r"""Calls the SDDMM of `csrc/message/spmm.cpp`."""

import torch
from torch import Tensor

from torch_geometric._ops.backends.native.csr import packed
from torch_geometric._ops.backends.native.ffi import call, new_output, tables
from torch_geometric._ops.sparse.index import ScatterIndex


def edge_dot(source: ScatterIndex, target: ScatterIndex, x_j: Tensor,
             x_i: Tensor) -> Tensor:
    graph = packed(target, source)
    out = new_output(x_j, graph.num_slots, x_j.size(1))
    call('pyg_edge_dot', [
        *graph.words,
        *tables(x_j, x_i),
        torch.get_num_threads(),
        *tables(out),
    ])
    return out
