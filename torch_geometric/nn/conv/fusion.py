r"""Lets a layer say what its message is, so that it need not be built."""
import functools
import inspect
import math
from collections.abc import Callable
from typing import Any

from torch import Tensor

from torch_geometric._ordered.edges import Edges
from torch_geometric.nn.conv._fused_dispatch import Method, fused_as


def weighted_copy(
    features: str = 'x_j',
    weight: str | None = None,
) -> Callable[[Method], Method]:
    r"""Declares that a :meth:`~MessagePassing.message` method returns the
    source's features, times a weight for each edge if one is given.
    A sum or mean of such messages runs as one ordered sparse product.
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
        return fused_as(functools.partial(_copy, features, weight))(method)

    return mark


def _copy(features: str, weight: str | None, layer: Any, edges: Edges, /,
          **arguments: Any) -> Tensor | None:
    weights = None if weight is None else arguments[weight]
    return _aggregate_copies(edges, arguments[features], weights,
                             layer.node_dim)


def _aggregate_copies(edges: Edges, x: Any, weight: Any,
                      node_dim: int) -> Tensor | None:
    if not isinstance(x, Tensor) or not isinstance(weight, Tensor | None):
        return None

    dim, num_edges, heads = node_dim % x.dim(), edges.num_edges, 1
    if weight is not None:
        if dim == x.dim() - 2 and weight.shape in [(num_edges, ),
                                                   (num_edges, 1)]:
            weight = weight.view(-1, 1)
        elif (dim, x.dim()) == (0, 3) and weight.shape == (num_edges,
                                                           x.size(1)):
            heads = x.size(1)
        else:
            return None

    x = x if dim == 0 else x.movedim(dim, 0)
    rows = x.reshape(x.size(0), heads, math.prod(x.shape[1:]) // heads)
    out = edges.aggregate(rows, weight).view(-1, *x.shape[1:])
    return out if dim == 0 else out.movedim(0, dim)
