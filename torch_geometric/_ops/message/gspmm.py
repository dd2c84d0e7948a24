r"""Generalized SpMM: several reductions of messages with edge features."""
from typing import Any, NamedTuple

import torch
from torch import Tensor

from torch_geometric._ops.derivatives import derivatives, empty_grads
from torch_geometric._ops.operation import (
    Arguments,
    IndexedOperation,
    Needs,
    Tensors,
    tensors_in,
)
from torch_geometric._ops.segment.reduce import (
    count_rows,
    extreme_rows,
    gather_rows,
    sum_rows,
)
from torch_geometric._ops.segment.softmax import softmax_rows
from torch_geometric._ops.sparse.index import ScatterIndex

# Both kinds of softmax weigh each channel by `softmax(sharpness * message)`.
# No gradient passes through the weights of the second.
REDUCTIONS = ('sum', 'mean', 'amax', 'amin', 'var', 'softmax', 'fixed softmax')


class Messages(NamedTuple):
    r"""The arguments of :class:`ReduceMessages` after the indices. A message
    is :obj:`weight * x[j] + edge_attr @ edge_weight`, or its ReLU.
    """
    x: Tensor  # [sources, C]
    weight: Tensor | None = None  # [E, 1]
    edge_attr: Tensor | None = None  # [E, D], or [E, C] with no `edge_weight`
    edge_weight: Tensor | None = None  # [D, C]
    sharpness: Tensor | None = None  # [1, C]
    is_rectified: bool = False
    reductions: str = 'sum'  # Some of `REDUCTIONS`, with commas between them.

    def with_grads(self, for_edges: bool) -> Tensors:
        r"""The tensors in the order of their gradients."""
        return dict(x=self.x, weight=self.weight if for_edges else None,
                    edge_attr=self.edge_attr if for_edges else None,
                    edge_weight=self.edge_weight, sharpness=self.sharpness)


class ReduceMessages(IndexedOperation):
    r"""Returns :obj:`[reductions, targets, C]`, with zero for a target that
    has no edge. Tied extremes share the gradient.
    """
    schema = ('reduce_messages(Tensor source, SymInt num_sources, '
              'Tensor target, SymInt num_targets, Tensor x, Tensor? weight, '
              'Tensor? edge_attr, Tensor? edge_weight, Tensor? sharpness, '
              'bool is_rectified, str reductions, SymInt sort_from) '
              '-> Tensor')

    def shape(self, target: ScatterIndex, x: Tensor, reductions: str,
              **_: Any) -> Tensor:
        return x.new_empty(len(reductions.split(',')), target.size, x.size(1))

    def plain(self, source: ScatterIndex, target: ScatterIndex,
              **inputs: Any) -> Tensor:
        m = Messages(**inputs)
        rows = gather_rows(source, m.x)
        rows = rows if m.weight is None else rows * m.weight
        if m.edge_attr is not None:
            rows = rows + (m.edge_attr if m.edge_weight is None else
                           m.edge_attr @ m.edge_weight)
        rows = rows.relu() if m.is_rectified else rows
        return torch.stack([
            _reduce(target, rows, kind, m.sharpness)
            for kind in m.reductions.split(',')
        ])

    def save(self, out: Tensor, needs: Needs, args: Arguments) -> Tensors:
        return tensors_in(args)

    def backward(self, grad: Tensor, needs: Needs, source: ScatterIndex,
                 target: ScatterIndex, **inputs: Any) -> Tensors:
        for_edges = 'weight' in needs or 'edge_attr' in needs
        grads = reduce_messages_grads.in_backward(source=source, target=target,
                                                  grad=grad,
                                                  for_edges=for_edges,
                                                  **inputs)
        return dict(
            zip(Messages(**inputs).with_grads(for_edges), grads, strict=True))


def _reduce(target: ScatterIndex, rows: Tensor, kind: str,
            sharpness: Tensor | None) -> Tensor:
    if kind == 'sum':
        return sum_rows(target, rows)
    if kind == 'mean':
        count = count_rows(target).clamp(min=1).view(-1, 1)
        return sum_rows(target, rows) / count
    if kind == 'var':
        mean = gather_rows(target, _reduce(target, rows, 'mean', None))
        return _reduce(target, (rows - mean).square(), 'mean', None)
    if kind in ('amax', 'amin'):
        return extreme_rows(target, rows, kind)
    assert sharpness is not None
    weights = softmax_rows(target, rows * sharpness, 1.0)
    return sum_rows(
        target, rows * (weights if kind == 'softmax' else weights.detach()))


class ReduceMessagesGrads(IndexedOperation):
    r"""The gradients of the five tensors of :class:`ReduceMessages`."""
    schema = ('reduce_messages_grads(Tensor source, SymInt num_sources, '
              'Tensor target, SymInt num_targets, Tensor grad, Tensor x, '
              'Tensor? weight, Tensor? edge_attr, Tensor? edge_weight, '
              'Tensor? sharpness, bool is_rectified, str reductions, '
              'bool for_edges, SymInt sort_from) -> (Tensor, Tensor, Tensor, '
              'Tensor, Tensor)')

    def shape(self, source: ScatterIndex, target: ScatterIndex, grad: Tensor,
              for_edges: bool, **inputs: Any) -> tuple[Tensor, ...]:
        return empty_grads(grad, Messages(**inputs).with_grads(for_edges))

    def plain(self, source: ScatterIndex, target: ScatterIndex, grad: Tensor,
              for_edges: bool, **inputs: Any) -> tuple[Tensor, ...]:
        wanted = Messages(**inputs).with_grads(for_edges)
        return derivatives(reduce_messages, wanted, [grad], source=source,
                           target=target, **inputs)


reduce_messages = ReduceMessages()
reduce_messages_grads = ReduceMessagesGrads()
