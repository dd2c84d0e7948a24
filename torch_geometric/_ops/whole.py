r"""The operations that do a layer's whole step, in the types that layers have.

The reference builds their messages, so ask :func:`has_layer_kernels` first.
They save their tensors for backward, and copy none.
"""
import torch
import torch.nn.functional as F
from torch import Tensor

from torch_geometric._numerics import widen, widen_together
from torch_geometric._ops.attention import Attention, attend
from torch_geometric._ops.graph import Edges
from torch_geometric._ops.loops import count_loops
from torch_geometric._ops.messages import Messages, reduce_messages
from torch_geometric._ops.normalized import normalized_sum
from torch_geometric._ops.operation import planned_groups
from torch_geometric._ops.typed_edges import typed_sum


def sum_with_loops(edges: Edges, x: Tensor, weight: Tensor | None, norm: str,
                   adds_loops: bool) -> Tensor:
    r"""Calls :class:`NormalizedSum`. Each result here is widened."""
    x, weight = _widened([x, weight])
    return normalized_sum(edges.source, edges.target, x, weight, norm,
                          adds_loops, False)


def sum_by_attention(edges: Edges, inputs: Attention) -> tuple[Tensor, Tensor]:
    return attend(edges.source, edges.target, *_widened(list(inputs[:7])),
                  *inputs[7:])


def sum_by_type(edges: Edges, edge_type: Tensor, x: Tensor,
                weight: Tensor) -> Tensor:
    types = planned_groups(edge_type, weight.size(0), edges.target.sort_from)
    return typed_sum(edges.source, edges.target, types, *_widened([x, weight]),
                     'mean' if edges.mean else 'none')


def reduce_each_way(edges: Edges, inputs: Messages) -> list[Tensor]:
    out = reduce_messages(edges.source, edges.target,
                          *_widened(list(inputs[:5])), *inputs[5:])
    return [out.squeeze(0)] if out.size(0) == 1 else list(out.unbind(0))


def dropout_factors(edges: Edges, like: Tensor, p: float,
                    adds_loops: bool) -> Tensor:
    r"""Returns a factor for each slot and each head of :obj:`like`. They are
    drawn as for the list of edges that the slots stand for.
    """
    source, target = edges.source, edges.target
    loops = count_loops(source, target, adds_loops)
    rows, position = edges.num_edges + loops, None
    if adds_loops:
        is_kept = source.index != target.index
        if source.is_compiled or not is_kept.all():
            position = torch.cat([is_kept, is_kept.new_ones(loops)]).cumsum(0)
            # A compiled graph cannot know the count, and draws some in vain.
            rows = rows if source.is_compiled else int(position[-1])
    factors = F.dropout(widen(like[:0]).new_ones(rows, like.size(1)), p)
    if position is None:
        return factors
    return factors.index_select(0, (position - 1).clamp(min=0))


def _widened(tensors: list) -> list:
    given = [x for x in tensors if x is not None]
    if all(x.dtype == torch.float32 for x in given):
        return tensors
    wide = widen_together(given)
    return [None if x is None else wide.pop(0) for x in tensors]
