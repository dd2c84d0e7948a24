r"""The fused form of a recognized message that adds edge features."""
from typing import TYPE_CHECKING, Any

from torch import Tensor

from torch_geometric._ops import Edges, Messages, heuristics, snapshot
from torch_geometric._torch import holds_for_these_sizes
from torch_geometric.nn.conv.fusion.messages.aggregation import aggregate

if TYPE_CHECKING:
    from torch_geometric.nn import conv


class RecognizedSum:
    r"""The fused form of a user's :obj:`w * relu(x_j + e)`."""
    def __init__(self, names: tuple[str, ...], cases: tuple) -> None:
        self.names, self.cases = names, cases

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
                return _shifted(layer, edges,
                                given[features], given.get(shift),
                                given.get(weight), is_rectified)
        return None


def _shifted(layer: 'conv.MessagePassing', edges: Edges, x: Tensor,
             shift: Tensor | None, weight: Tensor | None,
             is_rectified: bool) -> Tensor | None:
    if x.dim() != 2 or layer.node_dim % 2 != 0 or not (
            shift is None or is_per_edge(shift, edges)
            and shift.size(1) == x.size(1) and shift.dtype == x.dtype):
        return None
    if weight is not None:
        # Only a positive weight may move inside the ReLU.
        if (not heuristics.is_wide_and_eager(weight) or not weight.is_cpu
                or weight.shape != (edges.num_edges, )
                or weight.dtype != x.dtype
                or is_rectified and not weight.min() > 0):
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
