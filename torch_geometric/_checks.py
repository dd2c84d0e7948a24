r"""Names ordinary mistakes with edges. Nothing here reads a tensor's values,
so nothing waits for a device.
"""
from typing import Any

import torch
from torch import Tensor

from torch_geometric._compile import is_compiling

_PER_EDGE = ('edge_weight', 'edge_attr', 'edge_type')


def _is_plain(value: Any) -> bool:
    # A recorded graph would freeze the sizes that are compared.
    return (not is_compiling() and isinstance(value, Tensor)
            and value.layout == torch.strided and not value.is_nested
            and not torch.jit.is_tracing())


def check_edges(edge_index: Any, attr: Any = None, name: str = 'edge_attr',
                integer: bool = False) -> None:
    r"""TorchScript cannot compile this: call it inside an
    :obj:`if not torch.jit.is_scripting()`.
    """
    if not _is_plain(edge_index) or edge_index.dim() != 2:
        return
    rows, edges = edge_index.shape
    if rows != 2 and edges == 2:
        raise ValueError(f"'edge_index' must have the shape [2, num_edges] "
                         f"(got [{rows}, 2]). Pass "
                         f"'edge_index.t().contiguous()'")
    if integer and edge_index.is_floating_point():
        raise ValueError(f"Expected 'edge_index' to be of integer type (got "
                         f"'{edge_index.dtype}'). Pass 'edge_index.long()'")
    if attr is None:
        return
    for value in attr if isinstance(attr, (list, tuple)) else [attr]:
        if _is_plain(value) and value.dim() > 0 and value.size(0) != edges:
            raise _length_error(name, value, edges)


def check_message_arguments(edge_index: Any, kwargs: dict[str, Any]) -> None:
    r"""Allows what broadcasts, and batches of features for one graph."""
    for name in _PER_EDGE:
        value = kwargs.get(name)
        if (value is not None and _is_plain(value) and _is_plain(edge_index)
                and edge_index.dim() == 2 and value.dim() > 0
                and value.size(0) != 1 and edge_index.size(1)
                not in value.shape[:1] + value.shape[-2:-1]):
            raise _length_error(name, value, edge_index.size(1))


def check_size(size: Any) -> None:
    if (size is not None and _is_plain(size)
            and (size.is_floating_point() or size.numel() != 2)):
        raise ValueError(f"'size' must be a pair of node counts (got a tensor "
                         f"of shape {list(size.shape)}). If these are edge "
                         f"weights or features, pass them by keyword, to a "
                         f"layer that takes them, such as 'GraphConv'")


def _length_error(name: str, value: Tensor, edges: int) -> ValueError:
    return ValueError(f"'{name}' must have one row for each of the {edges} "
                      f"edges (got the shape {list(value.shape)}). When you "
                      f"add or drop edges, pass it along with 'edge_index'")
