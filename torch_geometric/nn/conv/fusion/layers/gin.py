r""":class:`GINConv` and :class:`GINEConv`, up to their network."""
from typing import TYPE_CHECKING, Any

from torch import Tensor

from torch_geometric import _ops
from torch_geometric._ops import heuristics
from torch_geometric._torch import is_eager
from torch_geometric.nn.conv.fusion.eligibility import has_own_steps
from torch_geometric.nn.conv.fusion.layers.edges import (
    is_sum,
    note_fused,
    summed_edges,
)
from torch_geometric.nn.conv.fusion.messages import linear

if TYPE_CHECKING:
    from torch_geometric.nn import conv


def gin_layer(layer: 'conv.GINConv', cls: type, x: Any, edge_index: Any,
              size: Any) -> Tensor | None:
    r"""Returns what the layer passes to its network."""
    if size is not None:
        return None
    if heuristics.sums_unsorted(x, edge_index, False):
        return _sum_with_root(layer, cls, x, edge_index, None, None)
    if not (heuristics.is_large_on_cpu(x) and x.dim() == 2
            and _is_plain_factor(layer.eps, x)):
        return None
    edges = summed_edges(layer, cls, x, edge_index, None)
    if edges is None:
        return None
    note_fused(layer, 'message')
    return _add_root(edges.aggregate(x), x, layer.eps)


def gine_layer(layer: 'conv.GINEConv', cls: type, x: Any, edge_index: Any,
               edge_attr: Any, size: Any) -> Tensor | None:
    r"""The same, with edge features."""
    lin = layer.lin
    if (size is not None or type(edge_attr) is not Tensor
            or not heuristics.sums_unsorted(x, edge_index, lin is None)
            or not is_eager(edge_attr) or not edge_attr.is_cpu
            or edge_attr.dtype != x.dtype):
        return None
    shape: tuple[int, ...] = edge_attr.shape
    if lin is not None:
        if len(shape) != 2 or not linear.can_stand_in(lin, edge_attr):
            return None
        shape = (shape[0], lin.weight.shape[0])
    if shape != (edge_index.shape[1], x.shape[1]):
        return None
    return _sum_with_root(layer, cls, x, edge_index, edge_attr, lin)


def _is_plain_factor(eps: Any, x: Tensor) -> bool:
    return (is_eager(eps) and eps.is_cpu and eps.shape == (1, )
            and eps.dtype == x.dtype)


def _add_root(out: Tensor, x: Tensor, eps: Tensor) -> Tensor:
    if eps.requires_grad:
        return out.addcmul_(x, 1 + eps)
    return out.add_(x, alpha=1 + eps.item())


def _sum_with_root(layer: Any, cls: type, x: Tensor, edge_index: Tensor,
                   edge_attr: Tensor | None, lin: Any) -> Tensor | None:
    eps = layer.eps
    if not (_is_plain_factor(eps, x) and layer.node_dim % 2 == 0
            and is_sum(layer) and has_own_steps(layer, cls)):
        return None
    root = None if eps.requires_grad else 1 + eps.item()
    try:
        out = _ops.shifted_sum(edge_index,
                               int(layer.flow != 'source_to_target'),
                               x.shape[0], x,
                               edge_attr if lin is None else lin(edge_attr),
                               None, edge_attr is not None, root)
    except _ops.IndexOutOfRange:  # The plain operations word the error.
        return None
    note_fused(layer, 'message')
    return _add_root(out, x, eps) if root is None else out
