r"""The edges of :func:`gcn_norm`, which are never listed."""
from typing import Any

import torch
from torch import Tensor

from torch_geometric import _ops
from torch_geometric._checks import check_edges
from torch_geometric._numerics import widen
from torch_geometric._ops import Edges
from torch_geometric._runtime import holds_for_these_sizes
from torch_geometric.nn.conv import MessagePassing
from torch_geometric.nn.conv._stock_loops import report_loops
from torch_geometric.nn.conv.fusion.dispatch import Prepared
from torch_geometric.nn.conv.fusion.whole import whole_edges
from torch_geometric.utils._inverse_root import inverse_root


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


def square_edges(layer: MessagePassing, cls: type, x: Any, edge_index: Any,
                 edge_weight: Tensor | None, *others: Tensor) -> Edges | None:
    r"""Calls :func:`whole_edges` for the nodes of :obj:`x` at both ends."""
    if (not isinstance(x, Tensor) or x.dim() < 2
            or layer.node_dim % x.dim() != x.dim() - 2
            or not (edge_weight is None or isinstance(edge_weight, Tensor))):
        return None
    size = x.size(layer.node_dim)
    channels = getattr(layer, 'out_channels', x.size(-1))
    edges = whole_edges(layer, cls, edge_index, (size, size), channels,
                        [x, edge_weight, *others])
    if edges is None or edge_weight is None:
        return edges
    fits = edge_weight.dim() == 1 and holds_for_these_sizes(
        edge_weight.size(0) == edges.num_edges)
    return edges if fits else None


def normalize_later(layer: MessagePassing, cls: type, x: Any, edge_index: Any,
                    edge_weight: Tensor | None, adds_loops: bool,
                    improved: bool = False) -> tuple[Any, Tensor | None]:
    r"""Returns what :meth:`propagate` takes for the result of
    :func:`gcn_norm`, or else the edges and weights as they are.
    """
    if layer.aggr not in ('add', 'sum'):
        return edge_index, edge_weight
    check_edges(edge_index, edge_weight, 'edge_weight', integer=True)
    edges = square_edges(layer, cls, x, edge_index, edge_weight)
    if edges is None:
        return edge_index, edge_weight

    size = edges.num_targets
    dtype = x.dtype if edge_weight is None else edge_weight.dtype
    loop_weight = 2.0 if improved else 1.0
    if adds_loops and improved:
        report_loops(layer._result_mode, edge_index, edge_weight, size, 2.0)
        if edge_weight is None and layer._result_mode != 'stock':
            edge_weight = x.new_ones(edges.num_edges)
    if edge_weight is not None:
        edge_weight = _normalized_weights(edges, widen(edge_weight),
                                          adds_loops, loop_weight)
    return Normalized(edges, adds_loops, edge_weight, dtype), None


def _normalized_weights(edges: Edges, weight: Tensor, adds_loops: bool,
                        loop_weight: float) -> Tensor:
    source, target, size = (edges.source.index, edges.target.index,
                            edges.num_targets)
    if adds_loops:  # A node's own loop keeps its weight.
        node = target.masked_fill(source != target, size)
        loops = weight.new_full((size + 1, ), loop_weight)
        weight = torch.cat([weight, loops.index_put((node, ), weight)[:-1]])
    weight = weight.view(-1, 1)

    ones = weight.new_ones(size, 1, 1)
    degree = _ops.sum_with_loops(edges, ones, _ops.snapshot(weight), 'none',
                                 adds_loops)
    scale = inverse_root(degree.view(-1, 1))
    both = edges.at_source(scale) * edges.at_target(scale)
    return weight * (torch.cat([both, scale * scale]) if adds_loops else both)
