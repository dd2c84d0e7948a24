r"""The operations that do a fused layer's work, in the dtypes of layers.

The reference builds their messages, so ask :func:`has_kernel` first.
They save their tensors for backward, and copy none.
"""
import torch
import torch.nn.functional as F
from torch import Tensor

from torch_geometric._ops.message.attention import Attention, attend
from torch_geometric._ops.message.gather_mm import typed_sum
from torch_geometric._ops.message.graph import Edges
from torch_geometric._ops.message.gspmm import Messages, reduce_messages
from torch_geometric._ops.message.spmm import normalized_sum
from torch_geometric._ops.sparse.index import index_with_csr
from torch_geometric._ops.sparse.self_loops import count_loops
from torch_geometric._precision import widen, widen_together


def sum_with_loops(edges: Edges, x: Tensor, weight: Tensor | None, norm: str,
                   adds_loops: bool) -> Tensor:
    r"""Calls :class:`NormalizedSum`. Each result here is widened."""
    x, weight = _widened([x, weight])
    return normalized_sum(edges.source, edges.target, x, weight, norm,
                          adds_loops, False)


def sum_by_attention(edges: Edges, inputs: Attention) -> tuple[Tensor, Tensor]:
    return attend(edges.source, edges.target, *_widened(list(inputs)))


def sum_by_type(edges: Edges, edge_type: Tensor, x: Tensor,
                weight: Tensor) -> Tensor:
    types = index_with_csr(edge_type, weight.size(0), edges.target.sort_from)
    return typed_sum(edges.source, edges.target, types, *_widened([x, weight]),
                     'mean' if edges.mean else 'none')


def reduce_each_way(edges: Edges, inputs: Messages) -> list[Tensor]:
    out = reduce_messages(edges.source, edges.target, *_widened(list(inputs)))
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


def _widened(args: list) -> list:
    given = [x for x in args if isinstance(x, Tensor)]
    if all(x.dtype == torch.float32 for x in given):
        return args
    wide = widen_together(given)
    return [wide.pop(0) if isinstance(x, Tensor) else x for x in args]
