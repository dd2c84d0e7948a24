r"""The fused twins of the layers whose message is more than a weighted copy.

Node features have a row for each node here, whatever their names' suffix.
"""
import functools
import math
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from torch_geometric._ordered.additive import additive_scores
from torch_geometric._ordered.cache import PLANS
from torch_geometric._ordered.dispatch import runs_eagerly
from torch_geometric._ordered.edges import Edges, widen
from torch_geometric.nn.dense.linear import Linear


def gat_weights(layer: Any, edges: Edges, alpha_j: Tensor,
                alpha_i: Tensor | None,
                edge_attr: Tensor | None) -> Tensor | None:
    if not _has_nodes(layer, edges, 2, alpha_j, alpha_i):
        return None
    edge_term = None
    if edge_attr is not None and layer.lin_edge is not None:
        edge_term = _edge_term(layer, edges, edge_attr)
        if edge_term is None:
            return None

    scores = _sum_of_ends(edges, alpha_j, alpha_i)
    if edge_term is not None:
        edge_attr, weight = edge_term
        weight = weight.view(layer.heads, layer.out_channels, -1)
        weight = (layer.att_edge.view(layer.heads, -1, 1) * weight).sum(1)
        scores = scores + F.linear(edge_attr, weight)
    alpha = edges.softmax(_leaky_relu_(scores, layer.negative_slope))
    return _weights_for_caller(layer, alpha.to(_sum_dtype(scores)))


def gatv2_weights(layer: Any, edges: Edges, x_j: Tensor, x_i: Tensor,
                  edge_attr: Tensor | None) -> Tensor | None:
    if x_i is None or not _has_nodes(layer, edges, 3, x_j, x_i):
        return None
    edge_term = () if edge_attr is None else _edge_term(
        layer, edges, edge_attr)
    if edge_term is None:
        return None

    scores = additive_scores(edges, layer.negative_slope, x_j, x_i, layer.att,
                             *edge_term)
    alpha = edges.softmax(scores).to(_sum_dtype(x_j, x_i, layer.att))
    return _weights_for_caller(layer, alpha)


def transformer_messages(layer: Any, edges: Edges, query_i: Tensor,
                         key_j: Tensor, value_j: Tensor,
                         edge_attr: Tensor | None) -> Tensor | None:
    if not _has_nodes(layer, edges, 3, key_j, query_i):
        return None
    edge_term = None
    if edge_attr is not None or layer.lin_edge is not None:
        edge_term = _edge_term(layer, edges, edge_attr)
        if edge_term is None:
            return None

    dtype = _sum_dtype(query_i, key_j)
    query_i = widen(query_i)[0] / math.sqrt(layer.out_channels)
    scores = edges.dot(key_j, query_i)
    if edge_term is not None:
        is_wide = edge_term[0].size(1) > max(layer.out_channels, 16)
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


def agnn_messages(layer: Any, edges: Edges, x_j: Tensor, x_norm_i: Tensor,
                  x_norm_j: Tensor) -> Tensor | None:
    if not _has_nodes(layer, edges, 2, x_j, x_norm_i):
        return None
    scores = layer.beta * edges.dot(x_norm_j[:, None], x_norm_i[:, None])
    alpha = edges.softmax(scores).to(_sum_dtype(x_norm_j, layer.beta))
    return edges.aggregate(x_j[:, None], alpha).squeeze(1)


def fa_messages(layer: Any, edges: Edges, x_j: Tensor, alpha_j: Tensor,
                alpha_i: Tensor, edge_weight: Tensor | None) -> Tensor | None:
    if (edge_weight is None or edge_weight.shape != (edges.num_edges, )
            or not _has_nodes(layer, edges, 2, alpha_j, alpha_i)):
        return None
    scores = _sum_of_ends(edges, alpha_j, alpha_i)
    layer._alpha = scores.tanh().view(-1)
    weight = _dropout(layer, layer._alpha) * edge_weight
    return edges.aggregate(x_j[:, None], weight[:, None]).squeeze(1)


def han_messages(layer: Any, edges: Edges, x_j: Tensor, alpha_i: Tensor,
                 alpha_j: Tensor) -> Tensor | None:
    if not _has_nodes(layer, edges, 2, alpha_j, alpha_i):
        return None
    scores = _sum_of_ends(edges, alpha_j, alpha_i)
    alpha = edges.softmax(_leaky_relu_(scores, layer.negative_slope))
    alpha = _dropout(layer, alpha.to(_sum_dtype(scores)))
    return edges.aggregate(x_j, alpha).flatten(1)


def hgt_messages(layer: Any, edges: Edges, k_j: Tensor, q_i: Tensor,
                 v_j: Tensor, edge_attr: Tensor | None) -> Tensor | None:
    if edge_attr is None or not _has_nodes(layer, edges, 3, k_j, q_i):
        return None
    scores = edges.dot(k_j, q_i) * edge_attr / math.sqrt(q_i.size(-1))
    alpha = edges.softmax(scores).to(_sum_dtype(k_j, q_i, edge_attr))
    return edges.aggregate(v_j, alpha).flatten(1)


def hypergraph_messages(layer: Any, edges: Edges, x_j: Tensor, norm_i: Tensor,
                        alpha: Tensor | None) -> Tensor | None:
    if not _has_nodes(layer, edges, 1, None, norm_i):
        return None
    x = x_j.view(-1, layer.heads, layer.out_channels)
    weight = edges.at_target(norm_i).view(-1, 1)
    if alpha is not None:
        weight = weight * alpha.view(-1, layer.heads)
    return edges.aggregate(x, weight.expand(-1, layer.heads))


def rgcn_messages(layer: Any, edges: Edges, x_j: Tensor,
                  edge_type_ptr: Tensor | None) -> Tensor | None:
    if edge_type_ptr is not None or not _has_nodes(layer, edges, 2, x_j, None):
        return None
    return edges.aggregate(x_j[:, None]).squeeze(1)


class _EdgeFeatures:
    r"""Stands for :obj:`lin_edge(edge_attr)`, which is never made: its weight
    is applied at the targets instead.
    """
    def __init__(self, layer: Any, edges: Edges, edge_attr: Tensor,
                 weight: Tensor) -> None:
        self.edges = _from_own_rows(edges)
        self.edge_attr = widen(edge_attr)[0].unsqueeze(1)
        self.weight = widen(weight)[0].view(layer.heads, layer.out_channels,
                                            -1)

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
    def __init__(self, layer: Any, edges: Edges, edge_attr: Tensor,
                 weight: Tensor) -> None:
        self.edges = _from_own_rows(edges)
        rows = F.linear(*widen(edge_attr, weight))
        self.rows = rows.view(-1, layer.heads, layer.out_channels)

    def dot(self, query: Tensor) -> Tensor:
        return self.edges.dot(self.rows, query)

    def aggregate(self, alpha: Tensor) -> Tensor:
        return self.edges.aggregate(self.rows, alpha)


def _from_own_rows(edges: Edges) -> Edges:
    r"""Gives each edge a source of its own: its row of the edge features."""
    own = torch.arange(edges.num_edges, device=edges.target.index.device)
    return edges._replace(source=PLANS.get(own, edges.num_edges), copies=False)


def _has_nodes(layer: Any, edges: Edges, dims: int, source: Tensor | None,
               target: Tensor | None) -> bool:
    r"""Whether both ends hold a row for each node, in :obj:`dims` axes."""
    return layer.node_dim % dims == 0 and all(
        x is None or (x.dim() == dims and x.size(0) == plan.size)
        for x, plan in [(source, edges.source), (target, edges.target)])


def _edge_term(layer: Any, edges: Edges,
               edge_attr: Tensor | None) -> tuple[Tensor, Tensor] | None:
    r"""Returns the features and the weight of :obj:`lin_edge`, if their
    product is all that it computes.
    """
    lin = layer.lin_edge
    if (edge_attr is None or type(lin) is not Linear or lin.bias is not None
            or edge_attr.dim() not in (1, 2)
            or edge_attr.size(0) != edges.num_edges):
        return None

    edge_attr = edge_attr.reshape(edges.num_edges, -1)
    if hasattr(lin, '_hook'):  # Lazy: the first call must take this path too.
        lin.initialize_parameters(lin, (edge_attr, ))
    if (lin._forward_hooks or lin._forward_pre_hooks or lin._backward_hooks
            or lin._backward_pre_hooks or 'forward' in vars(lin)
            or not runs_eagerly(lin.weight)
            or edge_attr.size(1) != lin.weight.size(1)
            or not edge_attr.is_floating_point()):
        return None

    # Backward may read either where that of `lin_edge` would not.
    if torch.is_grad_enabled() and not lin.weight.requires_grad:
        edge_attr = edge_attr.clone()
    return edge_attr, lin.weight.clone()


def _sum_of_ends(edges: Edges, source: Tensor,
                 target: Tensor | None) -> Tensor:
    if target is None:
        return edges.at_source(source)
    source = source.to(torch.promote_types(source.dtype, target.dtype))
    return edges.at_source(source).add_(edges.at_target(target))


def _leaky_relu_(scores: Tensor, slope: float) -> Tensor:
    # Backward can tell the sign from the result only if the slope keeps it.
    return F.leaky_relu(scores, slope, inplace=slope >= 0)


def _sum_dtype(*factors: Tensor) -> torch.dtype:
    r"""The type of a sum of their products, which CUDA's autocast widens."""
    empties = [factor.new_empty(0) for factor in factors]
    return functools.reduce(torch.mul, empties).sum().dtype


def _dropout(layer: Any, alpha: Tensor) -> Tensor:
    return F.dropout(alpha, p=layer.dropout, training=layer.training)


def _weights_for_caller(layer: Any, alpha: Tensor) -> Tensor:
    # The softmax keeps its result for backward, and the caller may edit ours.
    out = _dropout(layer, alpha)
    return out.clone() if out is alpha and out.requires_grad else out
