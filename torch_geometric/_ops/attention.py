r"""Attention over the edges of each target, as one operation."""
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from torch_geometric._ops.derivatives import derivatives, empty_grads, needed
from torch_geometric._ops.edges import edge_schema
from torch_geometric._ops.loops import count_slots, list_slots, with_spare_row
from torch_geometric._ops.operation import Grads, Groups, Operation, Saved
from torch_geometric._ops.reduce import gather_rows, softmax_rows, sum_rows

_INPUTS = ('Tensor value, Tensor? key, Tensor? query, Tensor? att, '
           'Tensor? edge_attr, Tensor? edge_weight, Tensor? keep, str score, '
           'float factor, bool adds_loops, bool sorts_weights')


class Attention(NamedTuple):
    r"""The arguments of :class:`Attend` after the groups.

    With :obj:`e = edge_attr @ edge_weight`, the :obj:`score` of an edge from
    :obj:`j` to :obj:`i` is, for each head:

    * :obj:`"ends"`: :obj:`leaky_relu(att[0] @ value[j] + att[1] @ query[i] +
      edge_attr, factor)`. Without a query, the values stand in.
    * :obj:`"additive"`: :obj:`att[0] @ leaky_relu(value[j] + query[i] + e,
      factor)`.
    * :obj:`"dot"`: :obj:`factor * query[i] @ (key[j] + e)`. Here :obj:`e` is
      also added to the value.
    """
    value: Tensor  # [sources, H, C]
    key: Tensor | None
    query: Tensor | None  # [targets, H, C]
    att: Tensor | None  # [1 or 2, H, C]
    edge_attr: Tensor | None  # [slots, D], or [slots, H] for "ends"
    edge_weight: Tensor | None  # [D, H * C]
    keep: Tensor | None  # [slots, H]: the factors of dropout, a constant
    score: str
    factor: float
    adds_loops: bool
    sorts_weights: bool

    def with_grads(self, for_edge_attr: bool) -> list[Tensor | None]:
        edge_attr = self.edge_attr if for_edge_attr else None
        return [*self[:4], edge_attr, self.edge_weight]  # type: ignore


class Attend(Operation):
    r"""Sums the values by the softmax of their scores. It also returns these
    weights, as :obj:`[slots, H]` and before dropout. With
    :obj:`sorts_weights` they come by target, with the slots that are left out
    at the end, which is faster where only backward reads them.
    """
    name = 'attend'
    schema = edge_schema(_INPUTS, '(Tensor, Tensor)')
    num_groups = 2

    def shape(self, source: Groups, target: Groups, *inputs:
              Any) -> tuple[Tensor, Tensor]:
        value, slots = inputs[0], count_slots(source, target, inputs[-2])
        return (value.new_empty(target.size, *value.shape[1:]),
                value.new_empty(slots, value.size(1)))

    def plain(self, source: Groups, target: Groups, *inputs:
              Any) -> tuple[Tensor, Tensor]:
        a = Attention(*inputs)
        sources, targets = list_slots(source, target, a.adds_loops)
        value = gather_rows(sources, a.value)
        query = a.value if a.query is None else a.query
        query = gather_rows(targets, with_spare_row(query))
        term: Tensor | float = 0.0
        if a.edge_attr is not None:
            term = a.edge_attr
            if a.edge_weight is not None:
                term = (a.edge_attr @ a.edge_weight).view(value.shape)

        if a.att is None:
            scores = (query * (gather_rows(sources, a.key) + term)).sum(-1)
            scores, value = scores * a.factor, value + term
        elif a.score == 'ends':
            scores = (value * a.att[0] + query * a.att[1]).sum(-1) + term
            scores = F.leaky_relu(scores, a.factor)
        else:
            z = F.leaky_relu(value + term + query, a.factor)
            scores = (z * a.att).sum(-1)

        is_left_out = (targets.index == target.size).view(-1, 1)
        weights = softmax_rows(targets,
                               scores.masked_fill(is_left_out, -torch.inf),
                               1.0)
        kept = weights if a.keep is None else weights * a.keep
        out = sum_rows(targets, (value * kept.unsqueeze(-1)).flatten(1))[:-1]
        if a.sorts_weights:
            weights = weights[targets.index.argsort(stable=True)]
        return out.view(target.size, *value.shape[1:]).clone(), weights

    def save(self, out: Any, needs: Sequence[bool], source: Groups,
             target: Groups, *inputs: Any) -> Saved:
        return [out[1], *inputs[:7]]

    def backward(self, grad: Any, saved: Saved, needs: Sequence[bool],
                 source: Groups, target: Groups, *inputs: Any) -> Grads:
        out_grad, weights_grad = grad
        if out_grad is None:
            out_grad = saved[1].new_zeros(target.size, *saved[1].shape[1:])
        grads = attend_grads.in_backward(source, target, out_grad,
                                         weights_grad, *saved, *inputs[7:],
                                         needs[4])
        return [*needed(grads, needs[:6]), *[None] * 5]


class AttendGrads(Operation):
    r"""The gradients of the first six tensors of :class:`Attend`."""
    name = 'attend_grads'
    schema = edge_schema(
        f'Tensor out_grad, Tensor? weights_grad, Tensor weights, {_INPUTS}, '
        f'bool for_edge_attr', f"({', '.join(['Tensor'] * 6)})")
    num_groups = 2
    is_differentiable = False

    def shape(self, source: Groups, target: Groups, out_grad: Tensor,
              weights_grad: Tensor | None, weights: Tensor, *inputs:
              Any) -> tuple[Tensor, ...]:
        return empty_grads(out_grad,
                           Attention(*inputs[:-1]).with_grads(inputs[-1]))

    def plain(self, source: Groups, target: Groups, out_grad: Tensor,
              weights_grad: Tensor | None, weights: Tensor, *inputs:
              Any) -> tuple[Tensor, ...]:
        return derivatives(
            lambda *own: attend.plain(source, target, *own, *inputs[6:-1]),
            inputs[:6],
            Attention(*inputs[:-1]).with_grads(inputs[-1]),
            [out_grad, weights_grad])


attend = Attend()
attend_grads = AttendGrads()
