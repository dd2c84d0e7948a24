r""":class:`FAConv`, with self-loops that are never listed."""
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from torch_geometric import _ops
from torch_geometric._precision import widen
from torch_geometric._precision.inverse_root import inverse_root
from torch_geometric.nn.conv.fusion.layers.edges import (
    degrees,
    note_fused,
    summed_edges,
)

if TYPE_CHECKING:
    from torch_geometric.nn import conv


def fa_layer(layer: 'conv.FAConv', cls: type, x: Tensor, x_0: Tensor,
             edge_index: Any) -> Tensor | None:
    if layer.cached or x.dim() != 2:
        return None
    edges = summed_edges(layer, cls, x, edge_index, None)
    if edges is None:
        return None

    adds_loops = layer.add_self_loops
    left, right = layer.att_l(x), layer.att_r(x)
    scores = edges.sum_of_ends(widen(left), widen(right))
    if adds_loops:
        scores = torch.cat([scores, widen(left) + right])
    weight = scores.tanh()
    if layer.training and layer.dropout > 0:
        weight = weight * _ops.dropout_factors(edges, weight, layer.dropout,
                                               adds_loops)
    scale = inverse_root(degrees(edges, weight.dtype, adds_loops))
    out = scale * _ops.sum_with_loops(edges, scale * x, weight, 'none',
                                      adds_loops)
    note_fused(layer, 'message')
    out = out.to(torch.promote_types(x.dtype, left.dtype))
    return out if layer.eps == 0 else out + layer.eps * x_0
