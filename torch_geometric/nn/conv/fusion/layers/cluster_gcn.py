r"""The edges of :class:`ClusterGCNConv`, with their loops and weights."""
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from torch_geometric.nn.conv.fusion.layers.edges import degrees, summed_edges
from torch_geometric.nn.conv.fusion.layers.gcn import Normalized

if TYPE_CHECKING:
    from torch_geometric.nn import conv


def cluster_edges(layer: 'conv.ClusterGCNConv', cls: type, x: Tensor,
                  edge_index: Any) -> Normalized | None:
    if not layer.add_self_loops:
        return None
    edges = summed_edges(layer, cls, x, edge_index, None)
    if edges is None:
        return None
    dtype = torch.get_default_dtype()  # That of `degree`.
    scale = 1 / degrees(edges, dtype, True)
    weight = [edges.at_target(scale), scale * (1 + layer.diag_lambda)]
    return Normalized(edges, True, torch.cat(weight), dtype)
