r"""Attention over the edges of each target, as one operation."""
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from torch_geometric._ops.derivatives import derivatives, empty_grads
from torch_geometric._ops.operation import (
    Arguments,
    IndexedOperation,
    Needs,
    Tensors,
    tensors_in,
)
from torch_geometric._ops.segment.reduce import gather_rows, sum_rows
from torch_geometric._ops.segment.softmax import softmax_rows
from torch_geometric._ops.sparse.index import ScatterIndex
from torch_geometric._ops.sparse.self_loops import (
    count_slots,
    list_slots,
    with_spare_row,
)


class Attention(NamedTuple):
    r"""The arguments of :class:`Attend` after the indices.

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
    key: Tensor | None = None
    query: Tensor | None = None  # [targets, H, C]
    att: Tensor | None = None  # [1 or 2, H, C]
    edge_attr: Tensor | None = None  # [slots, D], or [slots, H] for "ends"
    edge_weight: Tensor | None = None  # [D, H * C]
    keep: Tensor | None = None  # [slots, H]: the constant factors of dropout
    score: str = 'dot'
    factor: float = 1.0
    adds_loops: bool = False
    sorts_weights: bool = False

    def tensors(self) -> list[Tensor | None]:
        return [*self.with_grads(True).values(), self.keep]

    def with_grads(self, for_edge_attr: bool) -> Tensors:
        r"""The tensors in the order of their gradients."""
        return dict(value=self.value, key=self.key, query=self.query,
                    att=self.att,
                    edge_attr=self.edge_attr if for_edge_attr else None,
                    edge_weight=self.edge_weight)


class Attend(IndexedOperation):
    r"""Sums the values by the softmax of their scores. It also returns these
    weights, as :obj:`[slots, H]` and before dropout. With
    :obj:`sorts_weights` they come by target, with the slots that are left out
    at the end, which is faster where only backward reads them.
    """
    schema = ('attend(Tensor source, SymInt num_sources, Tensor target, '
              'SymInt num_targets, Tensor value, Tensor? key, Tensor? query, '
              'Tensor? att, Tensor? edge_attr, Tensor? edge_weight, '
              'Tensor? keep, str score, float factor, bool adds_loops, '
              'bool sorts_weights, SymInt sort_from) -> (Tensor, Tensor)')

    def shape(self, source: ScatterIndex, target: ScatterIndex, value: Tensor,
              adds_loops: bool, **_: Any) -> tuple[Tensor, Tensor]:
        slots = count_slots(source, target, adds_loops)
        return (value.new_empty(target.size, *value.shape[1:]),
                value.new_empty(slots, value.size(1)))

    def plain(self, source: ScatterIndex, target: ScatterIndex,
              **inputs: Any) -> tuple[Tensor, Tensor]:
        a = Attention(**inputs)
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

    def save(self, out: Any, needs: Needs, args: Arguments) -> Tensors:
        return {'weights': out[1], **tensors_in(args)}

    def backward(self, grad: Any, needs: Needs, source: ScatterIndex,
                 target: ScatterIndex, weights: Tensor,
                 **inputs: Any) -> Tensors:
        a, (out_grad, weights_grad) = Attention(**inputs), grad
        if out_grad is None:
            out_grad = a.value.new_zeros(target.size, *a.value.shape[1:])
        grads = attend_grads.in_backward(source=source, target=target,
                                         out_grad=out_grad,
                                         weights_grad=weights_grad,
                                         weights=weights,
                                         for_edge_attr='edge_attr' in needs,
                                         **inputs)
        return dict(zip(a.with_grads(True), grads, strict=True), keep=None)


class AttendGrads(IndexedOperation):
    r"""The gradients of the first six tensors of :class:`Attend`."""
    schema = ('attend_grads(Tensor source, SymInt num_sources, '
              'Tensor target, SymInt num_targets, Tensor out_grad, '
              'Tensor? weights_grad, Tensor weights, Tensor value, '
              'Tensor? key, Tensor? query, Tensor? att, Tensor? edge_attr, '
              'Tensor? edge_weight, Tensor? keep, str score, float factor, '
              'bool adds_loops, bool sorts_weights, bool for_edge_attr, '
              'SymInt sort_from) -> (Tensor, Tensor, Tensor, Tensor, Tensor, '
              'Tensor)')

    def shape(self, source: ScatterIndex, target: ScatterIndex,
              out_grad: Tensor, weights_grad: Tensor | None, weights: Tensor,
              for_edge_attr: bool, **inputs: Any) -> tuple[Tensor, ...]:
        return empty_grads(out_grad,
                           Attention(**inputs).with_grads(for_edge_attr))

    def plain(self, source: ScatterIndex, target: ScatterIndex,
              out_grad: Tensor, weights_grad: Tensor | None, weights: Tensor,
              for_edge_attr: bool, **inputs: Any) -> tuple[Tensor, ...]:
        wanted = Attention(**inputs).with_grads(for_edge_attr)
        return derivatives(attend, wanted, [out_grad, weights_grad],
                           source=source, target=target, **inputs)


attend = Attend()
attend_grads = AttendGrads()
