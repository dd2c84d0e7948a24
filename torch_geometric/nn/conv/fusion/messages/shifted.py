r"""Aggregates :obj:`weight * relu(x[source] + shift)`."""
from typing import TYPE_CHECKING, Any

from torch import Tensor

from torch_geometric._ops import (
    Edges,
    Messages,
    heuristics,
    shifted_sum,
    snapshot,
)
from torch_geometric._torch import holds_for_these_sizes
from torch_geometric.nn.conv.fusion.messages.aggregation import aggregate

if TYPE_CHECKING:
    from torch_geometric.nn import conv


def unsorted_sum(edge_index: Tensor, source_row: int, num_targets: int,
                 x: Tensor, weight: Tensor | None, shift: Tensor | None,
                 is_rectified: bool) -> Tensor | None:
    if (weight is not None and weight.dtype != x.dtype
            or shift is None and not heuristics.is_too_small_to_sort(
                edge_index.shape[1], x.shape[1])):
        return None
    column = None if weight is None else weight.view(-1, 1)
    return shifted_sum(edge_index, source_row, num_targets, x, shift, column,
                       is_rectified)


def sorted_sum(layer: 'conv.MessagePassing', edges: Edges, x: Tensor,
               weight: Tensor | None, shift: Tensor | None,
               is_rectified: bool) -> Tensor | None:
    if weight is not None:
        # Only a positive weight may move inside the ReLU.
        if not (heuristics.is_wide_and_eager(weight)
                and weight.is_cpu) or (is_rectified and not weight.min() > 0):
            return None
        weight = snapshot(weight.view(-1, 1))
    if shift is not None and (weight is None or weight.requires_grad):
        shift = snapshot(shift)
    if shift is not None and weight is not None:
        shift = weight * shift
    inputs = Messages(snapshot(x), weight, shift, None, None, is_rectified)
    return aggregate(layer.aggr_module, edges, inputs, x.dtype)


def is_per_edge(edge_attr: Any, num_edges: int) -> bool:
    return (isinstance(edge_attr, Tensor) and edge_attr.dim() == 2
            and edge_attr.is_floating_point()
            and holds_for_these_sizes(edge_attr.size(0) == num_edges))
