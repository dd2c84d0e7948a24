r""":class:`PNAConv` with its scalers after the product. They are numbers for
each node, so no scaled copy of the aggregates is needed.
"""
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from torch_geometric import _ops
from torch_geometric._unchanged import is_unchanged
from torch_geometric.nn.aggr import DegreeScalerAggregation, MultiAggregation
from torch_geometric.nn.aggr._together import kinds_of, reduce_together
from torch_geometric.nn.conv.fusion.layers.edges import note_fused, whole_edges
from torch_geometric.nn.conv.fusion.messages import linear
from torch_geometric.nn.conv.fusion.messages.aggregation import parts_of
from torch_geometric.nn.conv.fusion.messages.edge_features import pna_terms

if TYPE_CHECKING:
    from torch_geometric.nn import conv


def pna_layer(layer: 'conv.PNAConv', cls: type, x: Any, edge_index: Any,
              edge_attr: Any) -> Tensor | None:
    r"""Takes the features by tower, and returns the towers' results."""
    scaler = layer.aggr_module
    if not (_ops.heuristics.is_wide_and_eager(x) and x.is_cpu and len(x) > 0
            and (edge_attr is None or isinstance(edge_attr, Tensor))
            and type(scaler) is DegreeScalerAggregation
            and getattr(scaler.aggr, 'mode', 'cat') == 'cat'):
        return None
    size, towers, width = x.shape
    edges = whole_edges(layer, cls, edge_index, (size, size), towers * width,
                        [x, edge_attr], 'normalized_sum', takes_any_aggr=True)
    parts = parts_of(scaler)
    if (edges is None or edges.num_edges == 0 or kinds_of(parts) is None
            or len(parts) > 1 and type(scaler.aggr) is not MultiAggregation
            or not all(
                is_unchanged(nn, torch.nn.Sequential) and linear.is_bare(nn[0])
                and nn[0].bias is not None and nn[0].weight.shape ==
                (layer.F_out, (len(parts) * len(scaler.scaler) + 1) * width)
                for nn in layer.post_nns)
            or (terms := pna_terms(layer, edges, x, x, edge_attr)) is None):
        return None
    aggregates = reduce_together(parts, edges, terms[0], x.dtype, terms[1])
    if aggregates is None:
        return None

    factors = scaler._by_degree(x.new_ones(size, 1), edges.target.index, size,
                                0)
    weight = torch.stack([nn[0].weight for nn in layer.post_nns])
    bias = torch.stack([nn[0].bias for nn in layer.post_nns])
    own, others = weight.split([width, weight.size(2) - width], dim=2)
    # By tower, with a row for each output and scaler.
    others = others.reshape(towers, -1, len(parts), width).unbind(2)
    products = [(rows.view(size, towers,
                           width).transpose(0, 1), part.transpose(1, 2))
                for rows, part in zip(aggregates, others, strict=True)]
    out = torch.bmm(*products[0])
    for pair in products[1:]:
        out = out.baddbmm_(*pair)
    out = (out.view(towers, size, layer.F_out, -1) * factors[:, None]).sum(-1)
    out = out + torch.baddbmm(bias[:, None],
                              _ops.snapshot(x).transpose(0, 1),
                              own.transpose(1, 2))
    note_fused(layer, 'message')
    if all(len(nn) == 1 for nn in layer.post_nns):
        return out.transpose(0, 1).flatten(1)
    return torch.cat([
        nn[1:](rows.clone())
        for nn, rows in zip(layer.post_nns, out.unbind(), strict=True)
    ], dim=1)
