r"""Errors and warnings for bad input, and the one switch for them.

The switch is an environment variable, read at each check, so that it also
reaches a loader's workers. Nothing here reads a tensor's values, so nothing
waits for a device.
"""
import os
import warnings
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

from torch_geometric._torch import is_recorded

_VARIABLE = 'PYG_CHECK_INPUTS'
_PER_EDGE = ('edge_weight', 'edge_attr', 'edge_type')


def checks_are_on() -> bool:
    return os.environ.get(_VARIABLE) != '0'


def with_way_out(message: str) -> str:
    return f"{message}. If the input is right as it is, set {_VARIABLE}=0"


def refuse(message: str) -> None:
    r"""Raises a :class:`ValueError`, unless the checks are off."""
    if checks_are_on():
        raise ValueError(with_way_out(message))


def caution(message: str, stacklevel: int) -> None:
    r"""Warns, unless the checks are off."""
    if checks_are_on():
        warnings.warn(with_way_out(message), stacklevel=stacklevel + 1)


def _is_plain(value: Any) -> bool:
    return (not is_recorded() and isinstance(value, Tensor)
            and value.layout == torch.strided and not value.is_nested)


def check_edges(edge_index: Any, attr: Any = None, name: str = 'edge_attr',
                integer: bool = False, shared: bool = False) -> None:
    r"""With :obj:`shared`, one row may stand for all edges.

    TorchScript cannot compile this: call it inside an
    :obj:`if not torch.jit.is_scripting()`.
    """
    if not _is_plain(edge_index) or edge_index.dim() != 2:
        return
    rows, edges = edge_index.shape
    if rows != 2 and edges == 2:
        refuse(f"'edge_index' must have the shape [2, num_edges] (got "
               f"[{rows}, 2]). Pass 'edge_index.t().contiguous()'")
    if integer and edge_index.is_floating_point():
        refuse(f"Expected 'edge_index' to be of integer type (got "
               f"'{edge_index.dtype}'). Pass 'edge_index.long()'")
    if attr is None:
        return
    for value in attr if isinstance(attr, (list, tuple)) else [attr]:
        if (_is_plain(value) and value.dim() > 0 and value.size(0) != edges
                and not (shared and value.size(0) == 1)):
            _refuse_length(name, value, edges)


def check_message_arguments(layer: torch.nn.Module, edge_index: Any,
                            kwargs: dict[str, Any]) -> None:
    r"""Refuses what is neither per edge nor shared by all edges."""
    for name in _PER_EDGE:
        value = kwargs.get(name)
        if (value is None or not _is_plain(value) or not _is_plain(edge_index)
                or edge_index.dim() != 2):
            continue
        edges = edge_index.size(1)
        if _fits_edges(value, edges):
            continue
        others = [other for key, other in kwargs.items() if key != name]
        if not (_is_one_row(value, layer, others)
                if name == 'edge_attr' else value.numel() == edges):
            _refuse_length(name, value, edges)


def _fits_edges(value: Tensor, edges: int) -> bool:
    r"""Whether it has an axis for the edges, or one that broadcasts."""
    axes = value.shape[:-1] if value.dim() > 1 else value.shape
    return value.dim() == 0 or edges in axes or 1 in (axes[0], axes[-1])


def _is_one_row(value: Tensor, layer: torch.nn.Module, others: list) -> bool:
    r"""Whether it has the shape of one node's features, or of a vector that a
    part of the layer takes.
    """
    if any(x.shape[1:][-value.dim():] == value.shape for x in _flat(others)):
        return True
    return value.dim() == 1 and any(
        torch.nn.parameter.is_lazy(weight) or value.size(0) in weight.shape
        for weight in layer.parameters())


def _flat(values: Any) -> Iterator[Tensor]:
    for value in values:
        if isinstance(value, (list, tuple)):
            yield from _flat(value)
        elif _is_plain(value):
            yield value


def check_size(size: Any) -> None:
    if (size is not None and _is_plain(size)
            and (size.is_floating_point() or size.numel() != 2)):
        refuse(f"'size' must be a pair of node counts (got a tensor of shape "
               f"{list(size.shape)}). If these are edge weights or features, "
               f"pass them by keyword, to a layer that takes them, such as "
               f"'GraphConv'")


def _refuse_length(name: str, value: Tensor, edges: int) -> None:
    refuse(f"'{name}' must have one row for each of the {edges} edges (got "
           f"the shape {list(value.shape)}). When you add or drop edges, pass "
           f"it along with 'edge_index'")
