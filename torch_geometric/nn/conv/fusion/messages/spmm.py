r"""The fused form of a message that is a weighted copy: an SpMM."""
import inspect
import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from torch_geometric._ops import Edges, Messages, has_kernel, snapshot
from torch_geometric._torch import holds_for_these_sizes
from torch_geometric.nn.conv.fusion.messages.aggregation import (
    aggregate,
    is_linear,
)
from torch_geometric.nn.conv.fusion.spec import Method, Spec, fused_as

if TYPE_CHECKING:
    from torch_geometric.nn.conv import MessagePassing


def weighted_copy(
    features: str = 'x_j',
    weight: str | None = None,
) -> Callable[[Method], Method]:
    r"""Declares that a :meth:`~MessagePassing.message` method returns the
    source's features, times a weight for each edge if one is given.
    Such messages are aggregated in order, and are never built.
    A subclass that overrides the method loses the declaration.

    .. code-block:: python

        class MyConv(MessagePassing):
            @weighted_copy('x_j', weight='norm')
            def message(self, x_j, norm):
                return norm.view(-1, 1) * x_j

    Args:
        features (str, optional): The argument that holds the source's
            features. (default: :obj:`"x_j"`)
        weight (str, optional): The argument that holds the weights, or
            :obj:`None` at run time. Its shape is :obj:`[num_edges]`, or
            :obj:`[num_edges, heads]` for features of shape
            :obj:`[num_nodes, heads, channels]`. (default: :obj:`None`)
    """
    if not isinstance(features, str) or not features.endswith('_j'):
        raise ValueError(f"'features' must name an argument that ends in "
                         f"'_j', as in \"@weighted_copy('x_j')\" (got "
                         f"{features!r})")
    if weight is not None and weight.endswith(('_i', '_j')):
        raise ValueError(f"'weight' must name an argument with one value for "
                         f"each edge, not each node (got {weight!r})")

    def mark(method: Method) -> Method:
        arguments = inspect.signature(method).parameters
        for name in (features, weight):
            if name is not None and name not in arguments:
                raise ValueError(f"'{method.__qualname__}' has no argument "
                                 f"{name!r}. Name one of "
                                 f"{list(arguments)[1:]}")
        return fused_as(_spec(features, weight, 'declared'))(method)

    return mark


def as_spmm(weight: str | None = None,
            features: str = 'x_j') -> Callable[[Method], Method]:
    r"""The same for a built-in layer. It does not hold for an edited copy."""
    return fused_as(_spec(features, weight, 'mirror'))


def _spec(features: str, weight: str | None, origin: str) -> Spec:
    return Spec(SpMM(features, weight), origin, is_spmm=True, reduces=())


class SpMM:
    def __init__(self, features: str, weight: str | None) -> None:
        self.features, self.weight = features, weight

    def __call__(self, layer: 'MessagePassing', edges: Edges, /,
                 **arguments: Any) -> Tensor | None:
        x = arguments[self.features]
        weight = None if self.weight is None else arguments[self.weight]
        if not isinstance(x, Tensor):
            return None

        dim, heads = layer.node_dim % x.dim(), 1
        if weight is not None:
            if not (isinstance(weight, Tensor) and weight.dim() in (1, 2) and
                    holds_for_these_sizes(weight.size(0) == edges.num_edges)):
                return None
            if dim == x.dim() - 2 and weight.shape[1:] in [(), (1, )]:
                weight = weight.view(-1, 1)
            elif (dim, x.dim()) == (0, 3) and weight.shape[1:] == x.shape[1:2]:
                heads = x.size(1)
            else:
                return None

        if not is_linear(layer.aggr_module):
            return _reduce_copies(layer, edges, x, weight)

        if (dim, x.dim()) == (0, 2) and has_kernel('normalized_sum', x):
            return edges.aggregate(x, weight)  # Views cost a small graph.

        x = x if dim == 0 else x.movedim(dim, 0)
        rows = x.reshape(x.size(0), heads, math.prod(x.shape[1:]) // heads)
        out = edges.aggregate(rows, weight)
        out = out.view(edges.num_targets, *x.shape[1:])
        return out if dim == 0 else out.movedim(0, dim)


def _reduce_copies(layer: 'MessagePassing', edges: Edges, x: Tensor,
                   weight: Tensor | None) -> Tensor | None:
    if x.dim() != 2 or layer.node_dim % 2 != 0:
        return None
    dtype = x.dtype
    if weight is not None:
        dtype = torch.promote_types(dtype, weight.dtype)
        weight = snapshot(weight.to(dtype))
    return aggregate(layer.aggr_module, edges, Messages(snapshot(x), weight),
                     dtype)
