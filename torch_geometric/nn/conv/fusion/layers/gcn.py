r"""The edges of :func:`gcn_norm`, which are never listed."""
from typing import Any

import torch
from torch import Tensor

from torch_geometric import _ops
from torch_geometric._ops import Edges
from torch_geometric._precision import widen
from torch_geometric._precision.inverse_root import inverse_root
from torch_geometric._validation import check_edges
from torch_geometric.nn.conv._stock_loops import report_loops
from torch_geometric.nn.conv.fusion.dispatch import Prepared
from torch_geometric.nn.conv.fusion.layers.edges import is_sum, square_edges
from torch_geometric.nn.conv.message_passing import MessagePassing
from torch_geometric.utils import scatter


class Normalized(Prepared):
    r"""Args:
    edges: The caller's edges.
    adds_loops: Whether each node gets a self-loop.
    weight: That of each slot, normalized. :obj:`None` stands for ones, which
        the kernel normalizes.
    dtype: The type that :func:`gcn_norm` would give the weights.
    """
    def __init__(self, edges: Edges, adds_loops: bool, weight: Tensor | None,
                 dtype: torch.dtype) -> None:
        self.edges, self.adds_loops = edges, adds_loops
        self.weight, self.dtype = weight, dtype

    def propagate(self, x: Tensor, node_dim: int) -> Tensor:
        dim = node_dim % x.dim()
        x = x if dim == 0 else x.movedim(dim, 0)
        rows = x if x.dim() == 2 else x.flatten(1)
        if self.weight is not None and self.weight.requires_grad:
            rows = _ops.snapshot(rows)
        norm = 'symmetric' if self.weight is None else 'none'
        out = _ops.sum_with_loops(self.edges, rows, self.weight, norm,
                                  self.adds_loops)
        out = out if x.dim() == 2 else out.view(x.shape)
        out = out.to(torch.promote_types(x.dtype, self.dtype))
        return out if dim == 0 else out.movedim(0, dim)


def normalize_later(layer: MessagePassing, cls: type, x: Any, edge_index: Any,
                    edge_weight: Tensor | None, adds_loops: bool,
                    improved: bool = False) -> tuple[Any, Tensor | None]:
    r"""Returns what :meth:`propagate` takes for the result of
    :func:`gcn_norm`, or else the edges and weights as they are.
    """
    if not is_sum(layer):
        return edge_index, edge_weight
    check_edges(edge_index, edge_weight, 'edge_weight', integer=True)
    edges = square_edges(layer, cls, x, edge_index, edge_weight)
    if edges is None:
        return edge_index, edge_weight

    size = edges.num_targets
    dtype = x.dtype if edge_weight is None else edge_weight.dtype
    weight = None if edge_weight is None else widen(edge_weight)
    if adds_loops and improved:
        report_loops(layer._result_mode, edge_index, edge_weight, size, 2.0)
    if adds_loops and weight is not None:
        loops = _loop_weights(edges, weight, 2.0 if improved else 1.0)
        weight = torch.cat([weight, loops])
    elif adds_loops and improved and layer._result_mode != 'stock':
        zeros = widen(x.new_zeros(edges.num_edges))  # See `gcn_norm`.
        weight = torch.cat([zeros, _loop_weights(edges, zeros, 1.0)]) + 1
    if weight is not None:
        weight = _normalized_weights(edges, weight, adds_loops)
    return Normalized(edges, adds_loops, weight, dtype), None


def _loop_weights(edges: Edges, weight: Tensor, new: float) -> Tensor:
    r"""A node that has loops of its own keeps the sum of their weights."""
    source, target = edges.source.index, edges.target.index
    node = target.masked_fill(source != target, edges.num_targets).long()
    loops = weight.new_full((edges.num_targets + 1, ), new)
    return (loops.index_fill_(0, node, 0) +
            scatter(weight, node, 0, len(loops)))[:-1]


def _normalized_weights(edges: Edges, weight: Tensor,
                        adds_loops: bool) -> Tensor:
    weight, size = weight.view(-1, 1), edges.num_targets
    ones = weight.new_ones(size, 1, 1)
    degree = _ops.sum_with_loops(edges, ones, _ops.snapshot(weight), 'none',
                                 adds_loops)
    scale = inverse_root(degree.view(-1, 1))
    both = edges.at_source(scale) * edges.at_target(scale)
    return weight * (torch.cat([both, scale * scale]) if adds_loops else both)
