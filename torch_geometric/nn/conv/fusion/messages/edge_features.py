r"""The fused forms of the layers that add edge features to their messages."""
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor
from torch.nn import Sequential

from torch_geometric._ops import Edges, Messages, heuristics, snapshot
from torch_geometric._unchanged import is_unchanged
from torch_geometric.nn.conv.fusion.messages import linear
from torch_geometric.nn.conv.fusion.messages.aggregation import aggregate
from torch_geometric.nn.conv.fusion.messages.shifted import is_per_edge
from torch_geometric.nn.conv.fusion.spec import described

if TYPE_CHECKING:
    from torch_geometric.nn import conv


@described(reduces=(('is_rectified', True), ))
def gine_messages(layer: 'conv.GINEConv', edges: Edges, x_j: Tensor,
                  edge_attr: Tensor | None) -> Tensor | None:
    if edge_attr is None:
        return None
    return _rectified(layer, edges, x_j, edge_attr, layer.lin, None)


@described(reduces=(('is_rectified', True), ))
def gen_messages(layer: 'conv.GENConv', edges: Edges, x_j: Tensor,
                 edge_attr: Tensor | None) -> Tensor | None:
    lin = layer.lin_edge if hasattr(layer, 'lin_edge') else None
    return _rectified(layer, edges, x_j, edge_attr, lin, layer.eps)


def _rectified(layer: 'conv.MessagePassing', edges: Edges, x: Tensor,
               edge_attr: Tensor | None, lin: Any,
               shift: float | None) -> Tensor | None:
    if x.dim() != 2 or layer.node_dim % 2 != 0:
        return None
    if edge_attr is None:
        inputs = Messages(snapshot(x), is_rectified=True)
        return aggregate(layer.aggr_module, edges, inputs, x.dtype, shift)
    if not is_per_edge(edge_attr, edges.num_edges):
        return None

    if lin is None:
        if edge_attr.size(1) != x.size(1):
            return None
        dtype = torch.promote_types(x.dtype, edge_attr.dtype)
        inputs = Messages(snapshot(x), None, snapshot(edge_attr), None, None,
                          True)
    elif linear.can_stand_in(lin, edge_attr) and (lin.weight.size(0)
                                                  == x.size(1)):
        dtype = torch.promote_types(x.dtype,
                                    linear.result_dtype(lin, edge_attr))
        edge_attr, weight = linear.saved_operands(lin, edge_attr)
        x = snapshot(x) if lin.bias is None else x + lin.bias
        inputs = Messages(x, None, *_term(edge_attr, weight.t()), None, True)
    else:
        return None
    return aggregate(layer.aggr_module, edges, inputs, dtype, shift)


@described(reduces=(('edge_attr', True), ))
def pna_messages(layer: 'conv.PNAConv', edges: Edges, x_i: Tensor, x_j: Tensor,
                 edge_attr: Tensor | None) -> Tensor | None:
    terms = pna_terms(layer, edges, x_i, x_j, edge_attr)
    return terms and aggregate(layer.aggr_module, edges, terms[0],
                               terms[0].x.dtype, terms[1], layer.towers)


def pna_terms(layer: 'conv.PNAConv', edges: Edges, x_i: Tensor, x_j: Tensor,
              edge_attr: Tensor | None) -> Any:
    r"""One linear layer makes a message a sum of three terms. That of the
    target is the same for all its edges, so it only shifts the results.
    """
    lins = [_only_layer(tower) for tower in layer.pre_nns]
    towers, width = layer.towers, layer.F_in
    terms = 2 if edge_attr is None else 3
    if (x_j.shape[1:] != (towers, width) or x_i.shape[1:] != (towers, width)
            or not all(
                linear.is_bare(lin) and lin.bias is not None
                and lin.weight.shape == (width, terms * width)
                for lin in lins)):
        return None
    if edge_attr is not None and not (is_per_edge(edge_attr, edges.num_edges)
                                      and linear.can_stand_in(
                                          layer.edge_encoder, edge_attr)):
        return None

    weights = torch.stack([lin.weight for lin in lins]).split(width, dim=2)
    bias = torch.cat([lin.bias for lin in lins])
    x_j, x_i = snapshot(x_j), snapshot(x_i)
    x = torch.einsum('nti,toi->nto', x_j, weights[1]).flatten(1)
    shift = torch.einsum('nti,toi->nto', x_i, weights[0]).flatten(1) + bias
    inputs = Messages(x)
    if edge_attr is not None:
        encoder, after = layer.edge_encoder, weights[2].flatten(0, 1)
        edge_attr, weight = linear.saved_operands(encoder, edge_attr)
        inputs = Messages(x, None, *_term(edge_attr, (after @ weight).t()))
        if encoder.bias is not None:
            shift = shift + after @ encoder.bias
    return inputs, shift


def _only_layer(tower: Any) -> Any:
    is_bare = is_unchanged(tower, Sequential)
    return tower[0] if is_bare and len(tower) == 1 else None


def _term(edge_attr: Tensor, weight: Tensor) -> tuple[Tensor, Tensor | None]:
    if edge_attr.size(1) > heuristics.MAX_EDGE_FEATURES_IN_MESSAGES:
        return edge_attr @ weight, None
    return edge_attr, weight
