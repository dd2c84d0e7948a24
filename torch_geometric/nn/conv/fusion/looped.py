r"""The layers that add self-loops and weight the edges in their own way.

Each function returns :obj:`None`, before any side effect, where the layer must
list its edges. See :mod:`torch_geometric._ops.loops` for the slots.
"""
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from torch_geometric import _ops
from torch_geometric._numerics import normalize, widen
from torch_geometric._ops import Attention, Edges
from torch_geometric._runtime import standalone
from torch_geometric.nn.conv.fusion.normalized import Normalized, square_edges
from torch_geometric.nn.conv.fusion.plain import why_overridden
from torch_geometric.nn.conv.fusion.whole import note_fused
from torch_geometric.utils import scatter
from torch_geometric.utils._inverse_root import inverse_root

if TYPE_CHECKING:
    from torch_geometric.nn import conv

# Past the CPU's cache, `AGNNConv` is faster if a pass reads one tensor alone.
_MAX_FEATURES_IN_ONE_PASS = 2**21


def cluster_edges(layer: 'conv.ClusterGCNConv', cls: type, x: Tensor,
                  edge_index: Any) -> Normalized | None:
    edges = _edges(layer, cls, x, edge_index) if layer.add_self_loops else None
    if edges is None:
        return None
    dtype = torch.get_default_dtype()  # That of `degree`.
    scale = 1 / _degrees(edges, dtype, True)
    weight = [edges.at_target(scale), scale * (1 + layer.diag_lambda)]
    return Normalized(edges, True, torch.cat(weight), dtype)


def laplacian_edges(layer: 'conv.ChebConv', cls: type, x: Tensor,
                    edge_index: Any, edge_weight: Tensor | None,
                    batch: Tensor | None,
                    lambda_max: Any) -> Normalized | None:
    r"""Stands for the result of :meth:`ChebConv.__norm__`."""
    if (why_overridden(layer, cls, ('__norm__', ))
            or (batch is not None and layer.normalization is None)
            or not _is_one_number(lambda_max)):
        return None
    edges = _edges(layer, cls, x, edge_index, edge_weight)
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


def simple_layer(layer: 'conv.SimpleConv', cls: type, x: Any, edge_index: Any,
                 edge_weight: Tensor | None) -> Tensor | None:
    r"""A node that has a loop of its own gets a second one here."""
    if (not isinstance(x, Tensor) or x.dim() != 2
            or layer.aggr not in ('add', 'sum', 'mean')):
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


def agnn_layer(layer: 'conv.AGNNConv', cls: type, x: Tensor,
               edge_index: Any) -> Tensor | None:
    if not layer.add_self_loops or x.dim() != 2:
        return None
    if (x.is_cpu and not torch.compiler.is_compiling()
            and x.numel() > _MAX_FEATURES_IN_ONE_PASS):
        return None
    edges = _edges(layer, cls, x, edge_index, None, layer.beta)
    if edges is None:
        return None

    key = normalize(x, p=2., dim=-1).unsqueeze(1)
    inputs = Attention(_ops.snapshot(x.unsqueeze(1)), key,
                       widen(key) * layer.beta, None, None, None, None, 'dot',
                       1.0, True, True)
    out = _ops.sum_by_attention(edges, inputs)[0].squeeze(1)
    note_fused(layer, 'message')
    return standalone(out.to(torch.promote_types(key.dtype, layer.beta.dtype)))


def fa_layer(layer: 'conv.FAConv', cls: type, x: Tensor, x_0: Tensor,
             edge_index: Any) -> Tensor | None:
    if layer.cached or x.dim() != 2:
        return None
    edges = _edges(layer, cls, x, edge_index)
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
    scale = inverse_root(_degrees(edges, weight.dtype, adds_loops))
    out = scale * _ops.sum_with_loops(edges, scale * x, weight, 'none',
                                      adds_loops)
    note_fused(layer, 'message')
    out = out.to(torch.promote_types(x.dtype, left.dtype))
    return out if layer.eps == 0 else out + layer.eps * x_0


def _degrees(edges: Edges, dtype: torch.dtype, adds_loops: bool) -> Tensor:
    ones = edges.target.index.new_ones(edges.num_sources, 1, dtype=dtype)
    return _ops.sum_with_loops(edges, ones, None, 'none', adds_loops)


def _edges(layer: Any, cls: type, x: Tensor, edge_index: Any,
           edge_weight: Tensor | None = None, *others: Tensor) -> Edges | None:
    if layer.flow != 'source_to_target' or layer.aggr not in ('add', 'sum'):
        return None
    return square_edges(layer, cls, x, edge_index, edge_weight, *others)
