r"""The scaled Laplacian of :class:`ChebConv`, as a weight for each slot."""
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from torch_geometric._ops import Edges
from torch_geometric._precision import widen
from torch_geometric._precision.inverse_root import inverse_root
from torch_geometric.nn.conv.fusion.layers.edges import summed_edges
from torch_geometric.nn.conv.fusion.layers.gcn import Normalized
from torch_geometric.utils import scatter

if TYPE_CHECKING:
    from torch_geometric.nn import conv


def laplacian_edges(layer: 'conv.ChebConv', cls: type, x: Tensor,
                    edge_index: Any, edge_weight: Tensor | None,
                    batch: Tensor | None,
                    lambda_max: Any) -> Normalized | None:
    r"""Stands for the result of :meth:`ChebConv.__norm__`."""
    if ((batch is not None and layer.normalization is None)
            or not _is_one_number(lambda_max)):
        return None
    edges = summed_edges(layer, cls, x, edge_index, edge_weight)
    if edges is None:
        return None

    if edge_weight is None:
        edge_weight = x.new_ones(edges.num_edges)
    weight = _laplacian(edges, widen(edge_weight), layer.normalization)
    if lambda_max is None:
        lambda_max = 2.0 * weight.max()
        lambda_max = lambda_max + (lambda_max == 0)
    weight = 2.0 * weight / lambda_max
    weight = weight.masked_fill(weight == torch.inf, 0.0)
    weight = torch.cat(
        [weight[:edges.num_edges], weight[edges.num_edges:] - 1.0])
    return Normalized(edges, True, weight, edge_weight.dtype)


def _is_one_number(value: Any) -> bool:
    if isinstance(value, Tensor):
        return value.dim() == 0
    return value is None or isinstance(value, int | float)


def _laplacian(edges: Edges, weight: Tensor, normalization: Any) -> Tensor:
    source, target = edges.source.index, edges.target.index
    weight = weight.masked_fill(source == target, 0.0).view(-1, 1)
    degree = scatter(weight, source, 0, edges.num_sources)
    if normalization is None:
        return torch.cat([-weight, degree])
    if normalization == 'sym':
        scale = inverse_root(degree)
        weight = edges.at_source(scale) * weight * edges.at_target(scale)
    else:
        scale = (degree != 0) / degree.masked_fill(degree == 0, 1.0)
        weight = edges.at_source(scale) * weight
    return torch.cat([-weight, torch.ones_like(degree)])
