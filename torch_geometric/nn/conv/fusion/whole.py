r"""Decides whether a built-in layer may skip its own steps, from its
self-loops to its aggregation, for one operation.

Where it may not, it runs them, and each is still fused where it can be.
"""
from typing import Any

import torch
from torch import Tensor

import torch_geometric.backend
from torch_geometric import _ops
from torch_geometric._ops import Edges
from torch_geometric.edge_index import EdgeIndex
from torch_geometric.nn.aggr import MeanAggregation
from torch_geometric.nn.conv import MessagePassing
from torch_geometric.nn.conv.fusion.aggregations import is_linear
from torch_geometric.nn.conv.fusion.markers import find_marker
from torch_geometric.nn.conv.fusion.plain import (
    why_overridden,
    why_step_is_plain,
)


def whole_edges(layer: MessagePassing, cls: type, edge_index: Any,
                sizes: tuple[int, int], channels: int,
                tensors: list[Tensor | None]) -> Edges | None:
    r"""Returns the edges between so many sources and targets, if the layer's
    steps are those of :obj:`cls` and nobody watches them.
    """
    _ops.require_chosen_backend()
    switch = torch_geometric.backend.use_fused_message_passing
    index = _plain_index(edge_index, sizes)
    if (index is None or (switch is not None and not switch)
            or not _ops.has_layer_kernels(index)):
        return None
    if not (switch or _ops.runs_on_triton(index)
            or _ops.pays_for_whole_layer(index.size(1), channels)):
        return None
    given = [x for x in tensors if x is not None]
    if (_ops.why_plain(index, *given) is not None
            or not all(x.device == index.device and x.is_floating_point()
                       for x in given) or not _has_own_steps(layer, cls)):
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


def _has_own_steps(layer: MessagePassing, cls: Any) -> bool:
    if (not is_linear(layer.aggr_module) or layer._propagate_forward_pre_hooks
            or why_overridden(layer, cls, ('message', 'edge_update', 'update'))
            or why_step_is_plain(layer, MessagePassing, 'message')):
        return False
    marker = find_marker(cls, 'message')
    if marker is None or marker.is_recognized:  # The class itself was edited.
        return False
    if (cls.edge_update is not MessagePassing.edge_update
            and why_step_is_plain(layer, MessagePassing, 'edge_update')):
        return False
    for name in ('propagate', 'edge_updater'):
        method = getattr(type(layer), name)
        if name in layer.__dict__ or not (
                method is getattr(MessagePassing, name)
                or method.__module__.endswith(f'{type(layer).__name__}_{name}')
        ):  # Each class gets generated code in a module of that name.
            return False
    return True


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
