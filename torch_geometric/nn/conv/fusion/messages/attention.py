r"""The fused forms of the layers whose message is more than a weighted copy.

Node features have a row for each node here, whatever their names' suffix.
"""
import math
from typing import TYPE_CHECKING

import torch
import torch.nn.functional as F
from torch import Tensor

from torch_geometric._ops import Edges, heuristics, snapshot
from torch_geometric._precision import widen, widen_together
from torch_geometric._torch import holds_for_these_sizes
from torch_geometric.nn.conv.fusion.messages.linear import (
    can_stand_in,
    saved_operands,
)
from torch_geometric.nn.conv.fusion.spec import described

if TYPE_CHECKING:
    from torch_geometric.nn import conv


@described(has_heads=True)
def gat_weights(layer: 'conv.GATConv', edges: Edges, alpha_j: Tensor,
                alpha_i: Tensor | None,
                edge_attr: Tensor | None) -> Tensor | None:
    if not _has_nodes(layer, edges, 2, alpha_j, alpha_i):
        return None
    edge_term = None
    if edge_attr is not None and layer.lin_edge is not None:
        edge_term = _edge_term(layer, edges, edge_attr)
        if edge_term is None:
            return None

    scores = edges.sum_of_ends(alpha_j, alpha_i)
    if edge_term is not None:
        edge_attr, weight = edge_term
        weight = weight.view(layer.heads, layer.out_channels, -1)
        weight = (layer.att_edge.view(layer.heads, -1, 1) * weight).sum(1)
        scores = scores + F.linear(edge_attr, weight)
    alpha = edges.leaky_softmax_(scores, layer.negative_slope)
    return _weights_for_caller(layer, alpha.to(_sum_dtype(scores)))


@described(has_heads=True)
def gatv2_weights(layer: 'conv.GATv2Conv', edges: Edges, x_j: Tensor,
                  x_i: Tensor, edge_attr: Tensor | None) -> Tensor | None:
    if x_i is None or not _has_nodes(layer, edges, 3, x_j, x_i):
        return None
    edge_term = () if edge_attr is None else _edge_term(
        layer, edges, edge_attr)
    if edge_term is None:
        return None

    scores = edges.additive_scores(layer.negative_slope, x_j, x_i,
                                   snapshot(layer.att), *edge_term)
    alpha = edges.softmax(scores).to(_sum_dtype(x_j, x_i, layer.att))
    return _weights_for_caller(layer, alpha)


@described(has_heads=True)
def transformer_messages(layer: 'conv.TransformerConv', edges: Edges,
                         query_i: Tensor, key_j: Tensor, value_j: Tensor,
                         edge_attr: Tensor | None) -> Tensor | None:
    if not _has_nodes(layer, edges, 3, key_j, query_i):
        return None
    edge_term = None
    if edge_attr is not None or layer.lin_edge is not None:
        edge_term = _edge_term(layer, edges, edge_attr)
        if edge_term is None:
            return None

    dtype = _sum_dtype(query_i, key_j)
    query_i = widen(query_i) / math.sqrt(layer.out_channels)
    scores = edges.dot(key_j, query_i)
    if edge_term is not None:
        is_wide = edge_term[0].size(1) > max(
            layer.out_channels, heuristics.MAX_EDGE_FEATURES_BY_HEAD)
        kind = _ProjectedFeatures if is_wide else _EdgeFeatures
        features = kind(layer, edges, *edge_term)
        scores = scores + features.dot(query_i)

    weights = edges.softmax(scores).to(dtype)
    alpha = _dropout(layer, weights)
    layer._alpha = weights if alpha is weights else weights.clone()
    out = edges.aggregate(value_j, alpha)
    if edge_term is not None:
        out = out + features.aggregate(alpha).to(out.dtype)
    return out


@described()
def agnn_messages(layer: 'conv.AGNNConv', edges: Edges, x_j: Tensor,
                  x_norm_i: Tensor, x_norm_j: Tensor) -> Tensor | None:
    if not _has_nodes(layer, edges, 2, x_j, x_norm_i):
        return None
    scores = layer.beta * edges.dot(x_norm_j[:, None], x_norm_i[:, None])
    alpha = edges.softmax(scores).to(_sum_dtype(x_norm_j, layer.beta))
    return edges.aggregate(x_j[:, None], alpha).squeeze(1)


@described()
def fa_messages(layer: 'conv.FAConv', edges: Edges, x_j: Tensor,
                alpha_j: Tensor, alpha_i: Tensor,
                edge_weight: Tensor | None) -> Tensor | None:
    if (edge_weight is None or edge_weight.dim() != 1 or
            not holds_for_these_sizes(edge_weight.size(0) == edges.num_edges)
            or not _has_nodes(layer, edges, 2, alpha_j, alpha_i)):
        return None
    scores = edges.sum_of_ends(alpha_j, alpha_i)
    layer._alpha = scores.tanh().view(-1)
    weight = _dropout(layer, layer._alpha) * edge_weight
    return edges.aggregate(x_j[:, None], weight[:, None]).squeeze(1)


@described(has_heads=True)
def han_messages(layer: 'conv.HANConv', edges: Edges, x_j: Tensor,
                 alpha_i: Tensor, alpha_j: Tensor) -> Tensor | None:
    if not _has_nodes(layer, edges, 2, alpha_j, alpha_i):
        return None
    scores = edges.sum_of_ends(alpha_j, alpha_i)
    alpha = edges.leaky_softmax_(scores, layer.negative_slope)
    alpha = _dropout(layer, alpha.to(_sum_dtype(scores)))
    return edges.aggregate(x_j, alpha).flatten(1)


@described(has_heads=True)
def hgt_messages(layer: 'conv.HGTConv', edges: Edges, k_j: Tensor, q_i: Tensor,
                 v_j: Tensor, edge_attr: Tensor | None) -> Tensor | None:
    if edge_attr is None or not _has_nodes(layer, edges, 3, k_j, q_i):
        return None
    scores = edges.dot(k_j, q_i) * edge_attr / math.sqrt(q_i.size(-1))
    alpha = edges.softmax(scores).to(_sum_dtype(k_j, q_i, edge_attr))
    return edges.aggregate(v_j, alpha).flatten(1)


@described(has_heads=True)
def hypergraph_messages(layer: 'conv.HypergraphConv', edges: Edges,
                        x_j: Tensor, norm_i: Tensor,
                        alpha: Tensor | None) -> Tensor | None:
    if not _has_nodes(layer, edges, 1, None, norm_i):
        return None
    x = x_j.view(-1, layer.heads, layer.out_channels)
    weight = edges.at_target(norm_i).view(-1, 1)
    if alpha is not None:
        weight = weight * alpha.view(-1, layer.heads)
    return edges.aggregate(x, weight.expand(-1, layer.heads))


@described()
def rgcn_messages(layer: 'conv.RGCNConv', edges: Edges, x_j: Tensor,
                  edge_type_ptr: Tensor | None) -> Tensor | None:
    if edge_type_ptr is not None or not _has_nodes(layer, edges, 2, x_j, None):
        return None
    return edges.aggregate(x_j[:, None]).squeeze(1)


class _EdgeFeatures:
    r"""Stands for :obj:`lin_edge(edge_attr)`, which is never made: its weight
    is applied at the targets instead.
    """
    def __init__(self, layer: 'conv.TransformerConv', edges: Edges,
                 edge_attr: Tensor, weight: Tensor) -> None:
        self.edges = edges.from_own_rows()
        self.edge_attr = widen(edge_attr).unsqueeze(1)
        self.weight = widen(weight).view(layer.heads, layer.out_channels, -1)

    def dot(self, query: Tensor) -> Tensor:
        query = torch.einsum('nhc,hcd->nhd', query, self.weight)
        return torch.cat([
            self.edges.dot(self.edge_attr, head) for head in query.split(1, 1)
        ], dim=1)

    def aggregate(self, alpha: Tensor) -> Tensor:
        sums = torch.cat([
            self.edges.aggregate(self.edge_attr, head)
            for head in alpha.split(1, 1)
        ], dim=1)
        return torch.einsum('nhd,hcd->nhc', sums, self.weight)


class _ProjectedFeatures:
    r"""As :class:`_EdgeFeatures`, for features wider than a head, which are
    cheaper to project once than to read for each head.
    """
    def __init__(self, layer: 'conv.TransformerConv', edges: Edges,
                 edge_attr: Tensor, weight: Tensor) -> None:
        self.edges = edges.from_own_rows()
        rows = F.linear(*widen_together([edge_attr, weight]))
        self.rows = rows.view(-1, layer.heads, layer.out_channels)

    def dot(self, query: Tensor) -> Tensor:
        return self.edges.dot(self.rows, query)

    def aggregate(self, alpha: Tensor) -> Tensor:
        return self.edges.aggregate(self.rows, alpha)


def _has_nodes(layer: 'conv.MessagePassing', edges: Edges, dims: int,
               source: Tensor | None, target: Tensor | None) -> bool:
    r"""Whether both ends hold a row for each node, in :obj:`dims` axes."""
    for x, size in [(source, edges.num_sources), (target, edges.num_targets)]:
        if x is not None and not (x.dim() == dims and
                                  holds_for_these_sizes(x.size(0) == size)):
            return False
    return layer.node_dim % dims == 0


def _edge_term(layer: 'conv.MessagePassing', edges: Edges,
               edge_attr: Tensor | None) -> tuple[Tensor, Tensor] | None:
    r"""Returns the features and the weight of :obj:`lin_edge`, if their
    product is all that it computes.
    """
    lin = layer.lin_edge
    if (edge_attr is None or edge_attr.dim() not in (1, 2) or
            not holds_for_these_sizes(edge_attr.size(0) == edges.num_edges)):
        return None
    edge_attr = edge_attr if edge_attr.dim() == 2 else edge_attr.unsqueeze(1)
    if not can_stand_in(lin, edge_attr) or lin.bias is not None:
        return None
    return saved_operands(lin, edge_attr)


def _sum_dtype(*factors: Tensor) -> torch.dtype:
    r"""The type of a sum of their products, which CUDA's autocast widens."""
    product = factors[0].new_empty(0)
    for factor in factors[1:]:
        product = product * factor.new_empty(0)
    return product.sum().dtype


def _dropout(layer: 'conv.MessagePassing', alpha: Tensor) -> Tensor:
    return F.dropout(alpha, p=layer.dropout, training=layer.training)


def _weights_for_caller(layer: 'conv.MessagePassing', alpha: Tensor) -> Tensor:
    # The softmax keeps its result for backward, and the caller may edit ours.
    out = _dropout(layer, alpha)
    return out.clone() if out is alpha and out.requires_grad else out
