r""":class:`SAGEConv` that narrows wide features before it aggregates them."""
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from torch_geometric import _ops
from torch_geometric.nn.conv.fusion.layers.edges import (
    note_fused,
    square_edges,
)
from torch_geometric.nn.conv.fusion.messages import linear

if TYPE_CHECKING:
    from torch_geometric.nn import conv


def sage_layer(layer: 'conv.SAGEConv', cls: type, x: Any, edge_index: Any,
               size: Any) -> Tensor | None:
    r"""Returns the result before it is normalised."""
    source, width = x[0], layer.out_channels
    if not (_ops.is_large_on_cpu(source) and source is x[1] and size is None
            and layer.root_weight and source.dim() == 2 and source.size(1)
            >= 4 * width and linear.can_stand_in(layer.lin_l, source)
            and linear.can_stand_in(layer.lin_r, source) and layer.lin_r.bias
            is None and layer.lin_l.weight.shape == layer.lin_r.weight.shape):
        return None
    edges = square_edges(layer, cls, source, edge_index, None)
    if edges is None:
        return None
    weight = torch.cat([layer.lin_l.weight, layer.lin_r.weight])
    sent, own = _ops.linear_without_zeros(source, weight, None).chunk(2, dim=1)
    out = edges.aggregate(sent.contiguous()) + own
    note_fused(layer, 'message')
    return out if layer.lin_l.bias is None else out + layer.lin_l.bias
