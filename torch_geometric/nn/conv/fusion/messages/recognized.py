r"""The fused form of a recognized SpMM, whose weight may have any shape."""
from typing import TYPE_CHECKING, Any

from torch import Tensor

from torch_geometric._ops import Edges
from torch_geometric._torch import holds_for_these_sizes
from torch_geometric.nn.conv.fusion.messages.spmm import SpMM
from torch_geometric.nn.conv.fusion.recognize.patterns import (
    INDEX_ITEMS,
    Case,
    Reshape,
)

if TYPE_CHECKING:
    from torch_geometric.nn.conv import MessagePassing


class RecognizedSpMM:
    def __init__(self, names: tuple[str, ...], cases: tuple[Case,
                                                            ...]) -> None:
        self.names, self.cases = names, cases

    def __call__(self, layer: 'MessagePassing', edges: Edges, /,
                 **arguments: Any) -> Any:
        found = self.match(layer, edges.num_edges, arguments)
        if found is None:
            return None
        features, weight, arguments = found
        return SpMM(features, weight)(layer, edges, **arguments)

    def match(
        self, layer: 'MessagePassing', num_edges: int, arguments: dict[str,
                                                                       Any]
    ) -> tuple[str, str | None, dict[str, Any]] | None:
        r"""Returns the names of the features and of the weight, and arguments
        in which the weight has the shape that a marked layer would pass.
        """
        # A layer keeps passing the arguments of the method it was built with.
        passed = layer.inspector.get_param_names('message')
        if sorted(passed) != sorted(self.names):
            return None
        case = self._case(arguments)
        if case is None or not isinstance(arguments.get(case[1]), Tensor):
            return None
        _, features, name, reshapes = case
        if name is None:
            return features, None, arguments

        weight = arguments.get(name)
        if not isinstance(weight, Tensor):
            return None
        weight = _for_each_edge(_reshape(weight, reshapes),
                                arguments[features], layer.node_dim, num_edges)
        if weight is None:
            return None
        return features, name, {**arguments, name: weight}

    def _case(self, arguments: dict[str, Any]) -> Case | None:
        for case in self.cases:
            # Those that the layer itself makes, such as `ptr`, are not given.
            if all([
                    name in arguments and (arguments[name] is None) == is_none
                    for name, is_none in case[0]
            ]):
                return case
        return None


def _reshape(weight: Tensor, reshapes: tuple[Reshape, ...]) -> Tensor:
    r"""Takes the steps as written, so it raises where they would."""
    for name, values in reshapes:
        if name == '[]':
            weight = weight[tuple([INDEX_ITEMS[item] for item in values])]
        elif name == 'unsqueeze':
            weight = weight.unsqueeze(values[0])
        elif name == 'view':
            weight = weight.view(values)
        else:
            weight = weight.reshape(values)
    return weight


def _for_each_edge(weight: Tensor, x: Tensor, node_dim: int,
                   num_edges: int) -> Tensor | None:
    r"""Returns :obj:`[E]` or :obj:`[E, H]`, if that is how the weight would be
    broadcast over the gathered features.
    """
    if weight.dim() > x.dim():
        return None
    shape = [1] * (x.dim() - weight.dim()) + list(weight.shape)
    dim = node_dim % x.dim()
    if dim == x.dim() - 2:
        wanted = [1] * dim + [num_edges, 1]
        return weight.reshape(-1) if _equal(shape, wanted) else None
    if dim == 0 and x.dim() == 3:
        for heads in (x.size(1), 1):
            if _equal(shape, [num_edges, heads, 1]):
                return weight.reshape(-1, heads).expand(-1, x.size(1))
    return None


def _equal(shape: list[int], wanted: list[int]) -> bool:
    for dim in range(len(shape)):
        if not holds_for_these_sizes(shape[dim] == wanted[dim]):
            return False
    return True
