r"""Calls `csrc/attention.cpp`, `csrc/attention_grads.cpp` and
`csrc/softmax.cpp`.
"""
import array
from typing import Any

import torch
from torch import Tensor

from torch_geometric._ops.attention import Attention
from torch_geometric._ops.native.adjacency import (
    Adjacency,
    adjacency,
    transposed,
)
from torch_geometric._ops.native.library import Words, call, describe_block
from torch_geometric._ops.native.tables import (
    Tables,
    as_results,
    new_grads,
    new_output,
)
from torch_geometric._ops.operation import Groups

_SCORES = ('ends', 'additive', 'dot')


def attend(source: Groups, target: Groups, *inputs:
           Any) -> tuple[Tensor, Tensor]:
    a, tables = Attention(*inputs), Tables()
    graph = adjacency(target, source, a.adds_loops)
    out = new_output(a.value, target.size, *a.value.shape[1:])
    weights = new_output(a.value, graph.num_slots, a.value.size(1))
    if a.adds_loops and graph.leaves_out_slots():
        weights.zero_()
    _call('pyg_attend', graph, a, tables(out, weights))
    return out, weights


def attend_grads(source: Groups, target: Groups, out_grad: Tensor,
                 weights_grad: Tensor | None, weights: Tensor, *inputs:
                 Any) -> tuple[Tensor, ...]:
    a, tables = Attention(*inputs[:-1]), Tables()
    graph = adjacency(target, source, a.adds_loops)
    by_source = transposed(source, target, a.adds_loops)
    grads = new_grads(out_grad, a.with_grads(inputs[-1]))
    attr_grad = grads[4]
    if attr_grad is not None and graph.leaves_out_slots():
        attr_grad.zero_()
    pairs = new_output(weights, graph.num_slots, 2, weights.size(1))
    _call('pyg_attend_grads', graph, a, [
        *by_source.words,
        *tables(weights, out_grad, weights_grad, pairs, *grads),
    ])
    return as_results(out_grad, grads)


def _call(function: str, graph: Adjacency, a: Attention, rest: Words) -> None:
    factor, tables = array.array('d', [a.factor]), Tables()
    call(function, [
        *graph.words,
        _SCORES.index(a.score),
        a.value.size(1),
        *tables(*a[:7]),
        *describe_block(factor),
        a.sorts_weights,
        torch.get_num_threads(),
        *rest,
    ])


def softmax_rows(groups: Groups, rows: Tensor, slope: float) -> Tensor:
    return _softmax(groups, rows, slope, rows, None, None)


def softmax_grads(groups: Groups, grad: Tensor, weights: Tensor,
                  rows: Tensor | None, slope: float) -> Tensor:
    return _softmax(groups, grad, slope, rows, grad, weights)


def _softmax(groups: Groups, like: Tensor, slope: float, *inputs:
             Tensor | None) -> Tensor:
    graph, tables = adjacency(groups, groups), Tables()
    out, block = new_output(like, *like.shape), array.array('d', [slope])
    call('pyg_softmax', [
        *graph.words,
        *tables(*inputs),
        *describe_block(block),
        torch.get_num_threads(),
        *tables(out),
    ])
    return out
