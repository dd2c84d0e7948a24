r"""Calls `csrc/message/attention.cpp` and `attention_grads.cpp`."""
import array
from typing import Any

import torch
from torch import Tensor

from torch_geometric._ops.backends.native.csr import (
    PackedCSR,
    packed,
    transposed,
)
from torch_geometric._ops.backends.native.ffi import (
    Words,
    call,
    describe_block,
    new_output,
    tables,
)
from torch_geometric._ops.backends.native.outputs import as_results, new_grads
from torch_geometric._ops.message.attention import Attention
from torch_geometric._ops.sparse.index import ScatterIndex

_SCORES = ('ends', 'additive', 'dot')


def attend(source: ScatterIndex, target: ScatterIndex,
           **inputs: Any) -> tuple[Tensor, Tensor]:
    a = Attention(**inputs)
    graph = packed(target, source, a.adds_loops)
    out = new_output(a.value, target.size, *a.value.shape[1:])
    weights = new_output(a.value, graph.num_slots, a.value.size(1))
    if a.adds_loops and graph.leaves_out_slots():
        weights.zero_()
    _call('pyg_attend', graph, a, tables(out, weights))
    return out, weights


def attend_grads(source: ScatterIndex, target: ScatterIndex, out_grad: Tensor,
                 weights_grad: Tensor | None, weights: Tensor,
                 for_edge_attr: bool, **inputs: Any) -> tuple[Tensor, ...]:
    a = Attention(**inputs)
    graph = packed(target, source, a.adds_loops)
    by_source = transposed(source, target, a.adds_loops)
    grads = new_grads(out_grad, a.with_grads(for_edge_attr))
    attr_grad = grads['edge_attr']
    if attr_grad is not None and graph.leaves_out_slots():
        attr_grad.zero_()
    pairs = new_output(weights, graph.num_slots, 2, weights.size(1))
    _call('pyg_attend_grads', graph, a, [
        *by_source.words,
        *tables(weights, out_grad, weights_grad, pairs, *grads.values()),
    ])
    return as_results(out_grad, grads.values())


def _call(function: str, graph: PackedCSR, a: Attention, rest: Words) -> None:
    factor = array.array('d', [a.factor])
    call(function, [
        *graph.words,
        _SCORES.index(a.score),
        a.value.size(1),
        *tables(*a.tensors()),
        *describe_block(factor),
        a.sorts_weights,
        torch.get_num_threads(),
        *rest,
    ])
