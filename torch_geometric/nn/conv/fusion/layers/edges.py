r"""Decides whether a built-in layer may skip its own steps, from its
self-loops to its aggregation, for one operation.

Where it may not, it runs them, and each is still fused where it can be.
"""
from typing import Any

import torch
from torch import Tensor

import torch_geometric.backend
from torch_geometric import _ops
from torch_geometric._ops import Edges, heuristics
from torch_geometric._torch import holds_for_these_sizes
from torch_geometric.edge_index import EdgeIndex
from torch_geometric.nn.aggr import MeanAggregation, SumAggregation
from torch_geometric.nn.conv.fusion.eligibility import has_own_steps
from torch_geometric.nn.conv.message_passing import MessagePassing


def whole_edges(layer: MessagePassing, cls: type, edge_index: Any,
                sizes: tuple[int,
                             int], channels: int, tensors: list[Tensor | None],
                operation: str, takes_any_aggr: bool = False) -> Edges | None:
    r"""Returns the edges between so many sources and targets, if the layer's
    steps are those of :obj:`cls` and nobody watches them.
    """
    _ops.require_chosen_backend()
    switch = torch_geometric.backend.use_fused_message_passing
    index = _plain_index(edge_index, sizes)
    if (index is None or (switch is not None and not switch)
            or not _ops.has_kernel(operation, index)):
        return None
    if not (switch or _ops.is_opted_in(index)
            or heuristics.pays_for_whole_layer(index.size(1), channels)):
        return None
    given = [x for x in tensors if x is not None]
    if (heuristics.why_plain(index, *given) is not None
            or not all(x.device == index.device and x.is_floating_point()
                       for x in given)
            or not has_own_steps(layer, cls, takes_any_aggr)):
        return None

    j = 0 if layer.flow == 'source_to_target' else 1
    try:
        return Edges.between(index[j], sizes[0], index[1 - j], sizes[1],
                             type(layer.aggr_module) is MeanAggregation, 0)
    except _ops.IndexOutOfRange as error:
        if index.is_cpu:  # The plain operations word the error.
            return None
        raise _ops.IndexOutOfRange(f"In 'edge_index', {error}") from None


def _plain_index(index: Any, sizes: tuple[int, int]) -> Tensor | None:
    if isinstance(index, EdgeIndex):
        if (torch.compiler.is_compiling() or sizes[0] != sizes[1]
                or not set(index.sparse_size()) <= {None, sizes[0]}):
            return None
        index = index.as_tensor()
    if (isinstance(index, Tensor) and index.layout == torch.strided
            and index.dtype in (torch.int32, torch.int64) and index.dim() == 2
            and not torch.jit.is_tracing() and index.size(0) == 2):
        return index
    return None


def square_edges(layer: MessagePassing, cls: type, x: Any, edge_index: Any,
                 edge_weight: Tensor | None, *others: Tensor,
                 operation: str = 'normalized_sum') -> Edges | None:
    r"""Calls :func:`whole_edges` for the nodes of :obj:`x` at both ends."""
    if (not isinstance(x, Tensor) or x.dim() < 2
            or layer.node_dim % x.dim() != x.dim() - 2
            or not (edge_weight is None or isinstance(edge_weight, Tensor))):
        return None
    size = x.size(layer.node_dim)
    channels = getattr(layer, 'out_channels', None)
    channels = channels if isinstance(channels, int) else x.size(-1)
    edges = whole_edges(layer, cls, edge_index, (size, size), channels,
                        [x, edge_weight, *others], operation)
    if edges is None or edge_weight is None:
        return edges
    fits = edge_weight.dim() == 1 and holds_for_these_sizes(
        edge_weight.size(0) == edges.num_edges)
    return edges if fits else None


def summed_edges(layer: MessagePassing, cls: type, x: Tensor, edge_index: Any,
                 *tensors: Any,
                 operation: str = 'normalized_sum') -> Edges | None:
    r"""The same, for a form that knows only sums from source to target."""
    if layer.flow != 'source_to_target' or not is_sum(layer):
        return None
    return square_edges(layer, cls, x, edge_index, *tensors,
                        operation=operation)


def is_sum(layer: MessagePassing) -> bool:
    return type(layer.aggr_module) is SumAggregation


def degrees(edges: Edges, dtype: torch.dtype, adds_loops: bool) -> Tensor:
    ones = edges.target.index.new_ones(edges.num_sources, 1, dtype=dtype)
    return _ops.sum_with_loops(edges, ones, None, 'none', adds_loops)


def note_fused(layer: MessagePassing, *steps: str) -> None:
    for step in steps:
        _ops.note(step, 'fused', {}, layer)


def add_to_own(out: Tensor, term: Tensor | None) -> Tensor:
    r"""Adds to a result that nothing else holds. New memory costs more than
    the sum.
    """
    if term is None:
        return out
    return out.add_(term) if out.dtype == term.dtype else out + term
