r""":class:`SimpleConv` with self-loops, which are never listed."""
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from torch_geometric import _ops
from torch_geometric.nn.conv.fusion.layers.edges import (
    note_fused,
    square_edges,
)

if TYPE_CHECKING:
    from torch_geometric.nn import conv


def simple_layer(layer: 'conv.SimpleConv', cls: type, x: Any, edge_index: Any,
                 edge_weight: Tensor | None) -> Tensor | None:
    r"""A node that has a loop of its own gets a second one here."""
    if not isinstance(x, Tensor) or x.dim() != 2:
        return None
    edges = square_edges(layer, cls, x, edge_index, edge_weight)
    if edges is None:
        return None

    dtype, rows, weight = x.dtype, x, None
    if edge_weight is not None:
        dtype = torch.promote_types(dtype, edge_weight.dtype)
        weight = _ops.snapshot(edge_weight.view(-1, 1))
        rows = _ops.snapshot(x) if weight.requires_grad else x
    out = _ops.sum_with_loops(edges, rows, weight, 'none', False) + x
    if edges.mean:
        out = out / (edges.count_by_target().view(-1, 1) + 1)
    note_fused(layer, 'message')
    return out.to(dtype)
