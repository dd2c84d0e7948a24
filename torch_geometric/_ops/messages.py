r"""Several reductions of messages at once, as one operation."""
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from torch_geometric._ops.derivatives import derivatives, empty_grads, needed
from torch_geometric._ops.edges import edge_schema
from torch_geometric._ops.operation import Grads, Groups, Operation, Saved
from torch_geometric._ops.reduce import (
    count_rows,
    extreme_rows,
    gather_rows,
    softmax_rows,
    sum_rows,
)

# Both kinds of softmax weigh each channel by `softmax(sharpness * message)`.
# No gradient passes through the weights of the second.
REDUCTIONS = ('sum', 'mean', 'amax', 'amin', 'var', 'softmax', 'fixed softmax')

_INPUTS = ('Tensor x, Tensor? weight, Tensor? edge_attr, Tensor? edge_weight, '
           'Tensor? sharpness, bool is_rectified, str reductions')


class Messages(NamedTuple):
    r"""The arguments of :class:`ReduceMessages` after the groups. A message is
    :obj:`weight * x[j] + edge_attr @ edge_weight`, or its ReLU.
    """
    x: Tensor  # [sources, C]
    weight: Tensor | None = None  # [E, 1]
    edge_attr: Tensor | None = None  # [E, D], or [E, C] with no `edge_weight`
    edge_weight: Tensor | None = None  # [D, C]
    sharpness: Tensor | None = None  # [1, C]
    is_rectified: bool = False
    reductions: str = 'sum'  # Some of `REDUCTIONS`, with commas between them.

    def with_grads(self, for_edges: bool) -> list[Tensor | None]:
        per_edge = self[1:3] if for_edges else (None, None)
        return [self.x, *per_edge, self.edge_weight, self.sharpness]


class ReduceMessages(Operation):
    r"""Returns :obj:`[reductions, targets, C]`, with zero for a target that
    has no edge. Tied extremes share the gradient.
    """
    name = 'reduce_messages'
    schema = edge_schema(_INPUTS)
    num_groups = 2

    def shape(self, source: Groups, target: Groups, x: Tensor, *inputs:
              Any) -> Tensor:
        return x.new_empty(len(inputs[-1].split(',')), target.size, x.size(1))

    def plain(self, source: Groups, target: Groups, *inputs: Any) -> Tensor:
        m = Messages(*inputs)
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

    def save(self, out: Tensor, needs: Sequence[bool], source: Groups,
             target: Groups, *inputs: Any) -> Saved:
        return inputs[:5]

    def backward(self, grad: Tensor, saved: Saved, needs: Sequence[bool],
                 source: Groups, target: Groups, *inputs: Any) -> Grads:
        grads = reduce_messages_grads.in_backward(source, target, grad, *saved,
                                                  *inputs[5:], any(needs[1:3]))
        return needed(grads, needs)


def _reduce(target: Groups, rows: Tensor, kind: str,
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


class ReduceMessagesGrads(Operation):
    r"""The gradients of the five tensors of :class:`ReduceMessages`."""
    name = 'reduce_messages_grads'
    schema = edge_schema(f'Tensor grad, {_INPUTS}, bool for_edges',
                         f"({', '.join(['Tensor'] * 5)})")
    num_groups = 2
    is_differentiable = False

    def shape(self, source: Groups, target: Groups, grad: Tensor, *inputs:
              Any) -> tuple[Tensor, ...]:
        return empty_grads(grad, Messages(*inputs[:-1]).with_grads(inputs[-1]))

    def plain(self, source: Groups, target: Groups, grad: Tensor, *inputs:
              Any) -> tuple[Tensor, ...]:
        def again(*own: Tensor | None) -> list[Tensor]:
            return [reduce_messages.plain(source, target, *own, *inputs[5:-1])]

        wanted = Messages(*inputs[:-1]).with_grads(inputs[-1])
        return derivatives(again, inputs[:5], wanted, [grad])


reduce_messages = ReduceMessages()
reduce_messages_grads = ReduceMessagesGrads()
