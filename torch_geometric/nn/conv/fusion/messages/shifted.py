r"""The fused form of a recognized message that adds edge features."""
from collections.abc import Callable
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


class RecognizedSum:
    r"""The fused form of a user's :obj:`w * relu(x_j + e)`."""
    def __init__(self, names: tuple[str, ...], cases: tuple,
                 add_up: Callable[..., Tensor | None]) -> None:
        self.names, self.cases, self.add_up = names, cases, add_up

    def __call__(self, layer: 'conv.MessagePassing', edges: Edges, /,
                 **given: Any) -> Tensor | None:
        if sorted(layer.inspector.get_param_names('message')) != sorted(
                self.names):
            return None
        for tests, features, shift, weight, is_rectified in self.cases:
            if all([
                    name in given and (given[name] is None) == is_none
                    for name, is_none in tests
            ]):
                names = [n for n in (features, shift, weight) if n is not None]
                if not all([isinstance(given.get(n), Tensor) for n in names]):
                    return None
                terms = given[features], given.get(shift), given.get(weight)
                if not _fit_together(layer, edges, *terms):
                    return None
                return self.add_up(layer, edges, *terms, is_rectified)
        return None


def _fit_together(layer: 'conv.MessagePassing', edges: Edges, x: Tensor,
                  shift: Tensor | None, weight: Tensor | None) -> bool:
    return (x.dim() == 2 and layer.node_dim % 2 == 0
            and (shift is None or is_per_edge(shift, edges)
                 and shift.size(1) == x.size(1) and shift.dtype == x.dtype)
            and (weight is None or heuristics.is_wide_and_eager(weight)
                 and weight.is_cpu and weight.shape == (edges.num_edges, )
                 and weight.dtype == x.dtype))


def small_sum(layer: 'conv.MessagePassing', edges: Edges, x: Tensor,
              shift: Tensor | None, weight: Tensor | None,
              is_rectified: bool) -> Tensor:
    column = None if weight is None else weight.view(-1, 1)
    return shifted_sum(edges, x, shift, column, is_rectified)


def sorted_sum(layer: 'conv.MessagePassing', edges: Edges, x: Tensor,
               shift: Tensor | None, weight: Tensor | None,
               is_rectified: bool) -> Tensor | None:
    if weight is not None:
        # Only a positive weight may move inside the ReLU.
        if is_rectified and not weight.min() > 0:
            return None
        weight = snapshot(weight.view(-1, 1))
    if shift is not None and (weight is None or weight.requires_grad):
        shift = snapshot(shift)
    if shift is not None and weight is not None:
        shift = weight * shift
    inputs = Messages(snapshot(x), weight, shift, None, None, is_rectified)
    return aggregate(layer.aggr_module, edges, inputs, x.dtype)


def is_per_edge(edge_attr: Any, edges: Edges) -> bool:
    return (isinstance(edge_attr, Tensor) and edge_attr.dim() == 2
            and edge_attr.is_floating_point()
            and holds_for_these_sizes(edge_attr.size(0) == edges.num_edges))
