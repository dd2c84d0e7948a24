r"""Hands the batch vector to normalization that sits inside another module."""
import inspect
from collections.abc import Callable
from typing import Protocol

from torch import Tensor
from torch.nn import Module

from torch_geometric import corrections
from torch_geometric.nn.conv import EdgeConv, GINConv
from torch_geometric.nn.models.mlp import MLP
from torch_geometric.typing import Adj
from torch_geometric.utils import is_sparse, to_edge_index


class _Owner(Protocol):
    _corrected: bool | None


def takes_batch(module: Module | None) -> bool:
    try:
        return 'batch' in inspect.signature(
            module.forward).parameters  # type: ignore
    except (AttributeError, ValueError):  # A function, or compiled code.
        return False


def passes_batch(owner: _Owner) -> bool:
    corrections._warn(
        owner._corrected, f"'{type(owner).__name__}' does not give 'batch' to "
        f"its normalization, which then mixes the graphs of a batch")
    return bool(owner._corrected)


def with_batch(owner: _Owner, conv: Module, batch: Tensor | None,
               batch_size: int | None) -> Callable:
    r"""Returns :obj:`conv`, such that its MLP normalizes each graph alone."""
    if (not isinstance(conv, (GINConv, EdgeConv))
            or not isinstance(batch, Tensor) or not isinstance(conv.nn, MLP)
            or not conv.nn.supports_norm_batch or not passes_batch(owner)):
        return conv

    def call(x: Tensor, edge_index: Adj) -> Tensor:
        rows = batch[:x.size(0)]
        if isinstance(conv, EdgeConv):  # Its MLP has a row for each edge.
            # The layer itself names an index that is out of range.
            rows = batch[_sources(edge_index).clamp(0, batch.size(0) - 1)]
        with conv.nn.register_forward_pre_hook(lambda _, args:
                                               (args[0], rows, batch_size)):
            return conv(x, edge_index)

    return call


def _sources(edge_index: Adj) -> Tensor:
    return (to_edge_index(edge_index)[0]
            if is_sparse(edge_index) else edge_index)[0]
