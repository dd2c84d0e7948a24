r"""All steps of the three attention layers, in one kernel.

Each function returns the layer's result or the step's, or :obj:`None` before
any side effect. Node features are :obj:`[N, H, C]`.
"""
from typing import TYPE_CHECKING, Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn import Module

from torch_geometric import _ops
from torch_geometric._ops import Attention, Edges, heuristics
from torch_geometric._torch import holds_for_these_sizes, standalone
from torch_geometric.nn.conv.fusion.layers.edges import (
    add_to_own,
    is_sum,
    note_fused,
    whole_edges,
)
from torch_geometric.nn.conv.fusion.messages import linear
from torch_geometric.utils import add_self_loops, remove_self_loops
from torch_geometric.utils.loop import compute_loop_attr

if TYPE_CHECKING:
    from torch_geometric.nn import conv


def gat_layer(layer: 'conv.GATConv', cls: type, x_j: Tensor,
              x_i: Tensor | None, res: Tensor | None, edge_index: Any,
              edge_attr: Tensor | None, size: Any,
              returns_weights: Any) -> Any:
    if x_i is None or isinstance(size, Tensor):
        return None
    if size is not None and (size[0] != x_j.size(0) or size[1] != x_i.size(0)):
        return None
    tensors = [x_j, x_i, layer.att_src, layer.att_dst]
    edges = _edges(layer, cls, 'ends', tensors, edge_index, edge_attr)
    if edges is None:
        return None

    edge_attr = _with_loops(layer, edges, edge_attr)
    if edge_attr is not None:
        edge_attr, weight = linear.saved_operands(layer.lin_edge, edge_attr)
        weight = weight.view(*layer.att_edge.shape[1:], -1)
        weight = (layer.att_edge.squeeze(0).unsqueeze(2) * weight).sum(1)
        edge_attr = F.linear(edge_attr, weight)
    att = torch.cat([layer.att_src, layer.att_dst])
    inputs = Attention(x_j, query=None if x_i is x_j else x_i, att=att,
                       edge_attr=edge_attr, keep=_keep(layer, edges, x_j,
                                                       layer.add_self_loops),
                       score='ends', factor=float(layer.negative_slope),
                       adds_loops=layer.add_self_loops,
                       sorts_weights=not returns_weights)
    return _finish(layer, edges, inputs, _dtype(tensors), res, edge_index,
                   returns_weights)


def gatv2_layer(layer: 'conv.GATv2Conv', cls: type, x_j: Tensor,
                x_i: Tensor | None, res: Tensor | None, edge_index: Any,
                edge_attr: Tensor | None, returns_weights: Any) -> Any:
    if x_i is None:
        return None
    tensors = [x_j, x_i, layer.att]
    edges = _edges(layer, cls, 'additive', tensors, edge_index, edge_attr)
    if edges is None:
        return None

    edge_attr, weight = _edge_term(layer, _with_loops(layer, edges, edge_attr))
    inputs = Attention(_own(x_j, layer.lin_l), query=_own(x_i, layer.lin_r),
                       att=_ops.snapshot(layer.att), edge_attr=edge_attr,
                       edge_weight=weight, keep=_keep(layer, edges, x_j,
                                                      layer.add_self_loops),
                       score='additive', factor=float(layer.negative_slope),
                       adds_loops=layer.add_self_loops,
                       sorts_weights=not returns_weights)
    return _finish(layer, edges, inputs, _dtype(tensors), res, edge_index,
                   returns_weights)


def transformer_step(layer: 'conv.TransformerConv', cls: type, query: Tensor,
                     key: Tensor, value: Tensor, edge_index: Any,
                     edge_attr: Tensor | None,
                     returns_weights: Any) -> Tensor | None:
    if edge_attr is None and layer.lin_edge is not None:
        return None
    tensors = [value, query, key]
    edges = _edges(layer, cls, 'dot', tensors, edge_index, edge_attr)
    if edges is None:
        return None

    edge_attr, weight = _edge_term(layer, _as_matrix(edge_attr))
    keep = _keep(layer, edges, value, False)
    inputs = Attention(_own(value, layer.lin_value), _own(key, layer.lin_key),
                       _own(query, layer.lin_query), edge_attr=edge_attr,
                       edge_weight=weight, keep=keep, score='dot',
                       factor=layer.out_channels**-0.5,
                       sorts_weights=not isinstance(returns_weights, bool))
    out, weights = _ops.sum_by_attention(edges, inputs)
    note_fused(layer, 'message')
    if isinstance(returns_weights, bool):
        layer._alpha = weights.to(_dtype(tensors), copy=True)
    return standalone(out.to(_dtype(tensors)))


def _edges(layer: Any, cls: type, score: str, tensors: list[Tensor],
           edge_index: Any, edge_attr: Tensor | None) -> Edges | None:
    r""":obj:`tensors` begin with the features of both ends."""
    if layer.flow != 'source_to_target' or not is_sum(layer):
        return None
    edges = whole_edges(layer, cls, edge_index,
                        (tensors[0].size(0), tensors[1].size(0)),
                        layer.heads * layer.out_channels,
                        [*tensors, edge_attr], 'attend')
    if edges is None or edge_attr is None:
        return edges
    if edge_attr.dim() not in (1, 2):
        return None
    rows, lin = _as_matrix(edge_attr), layer.lin_edge
    if (holds_for_these_sizes(rows.size(0) == edges.num_edges) and 0 <
            rows.size(1) <= heuristics.MAX_EDGE_FEATURES_IN_ATTENTION[score]
            and linear.can_stand_in(lin, rows) and lin.bias is None):
        linear.result_dtype(lin, rows)  # It raises as a call would.
        return edges
    return None


def _as_matrix(edge_attr: Any) -> Any:
    is_vector = edge_attr is not None and edge_attr.dim() == 1
    return edge_attr.unsqueeze(1) if is_vector else edge_attr


def _with_loops(layer: Any, edges: Edges,
                edge_attr: Tensor | None) -> Tensor | None:
    r"""Returns the features of each slot."""
    if edge_attr is None or not layer.add_self_loops:
        return _as_matrix(edge_attr)
    source, target = edges.source.index, edges.target.index
    count = min(edges.num_sources, edges.num_targets)
    # No new loop's features come from a loop that is left out.
    target = target.masked_fill(source == target, count)
    loops = compute_loop_attr(target.expand(2, -1), _ops.snapshot(edge_attr),
                              count, False, layer.fill_value)
    return _as_matrix(torch.cat([edge_attr, loops]))


def _edge_term(layer: Any, edge_attr: Tensor | None) -> tuple[Any, Any]:
    if edge_attr is None:
        return None, None
    edge_attr, weight = linear.saved_operands(layer.lin_edge, edge_attr)
    return edge_attr, weight.t()


def _own(x: Tensor, lin: Module) -> Tensor:
    return x if linear.is_bare(lin) else _ops.snapshot(x)


def _keep(layer: Any, edges: Edges, x: Tensor,
          adds_loops: bool) -> Tensor | None:
    if not layer.training or layer.dropout == 0:
        return None
    return _ops.dropout_factors(edges, x, layer.dropout, adds_loops)


def _dtype(tensors: list[Tensor]) -> torch.dtype:
    dtype = tensors[0].dtype
    for x in tensors[1:]:
        dtype = torch.promote_types(dtype, x.dtype)
    return dtype


def _finish(layer: Any, edges: Edges, inputs: Attention, dtype: torch.dtype,
            res: Tensor | None, edge_index: Tensor,
            returns_weights: Any) -> Any:
    out, weights = _ops.sum_by_attention(edges, inputs)
    note_fused(layer, 'edge_update', 'message')
    out = out.to(dtype)
    out = standalone(out.flatten(1)) if layer.concat else out.mean(dim=1)
    out = add_to_own(add_to_own(out, res), layer.bias)
    if not returns_weights:
        return out

    weights = weights.clone() if inputs.keep is None else weights * inputs.keep
    if inputs.adds_loops:
        count = edges.num_edges
        edge_index, own = remove_self_loops(edge_index, weights[:count])
        edge_index, _ = add_self_loops(edge_index,
                                       num_nodes=weights.size(0) - count)
        weights = torch.cat([own, weights[count:]])
    return out, (edge_index, weights.to(dtype))
