r"""The kernels in C++, for the CPU. Without a built library, importing this
raises an :class:`ImportError`.
"""
import torch
from torch import Tensor

from . import library  # noqa: F401
from .attention import attend, attend_grads, softmax_grads, softmax_rows
from .messages import reduce_messages, reduce_messages_grads
from .products import edge_dot, neighbor_sum, normalized_sum
from .typed_edges import typed_sum, typed_sum_grads
from .unsorted import sum_rows

_MAX_ROWS = 2**30  # With a loop for each node, a slot still fits into 31 bits.
_DTYPES = (torch.float32, torch.float64, torch.int32, torch.int64)

__all__ = [
    'attend',
    'attend_grads',
    'edge_dot',
    'neighbor_sum',
    'normalized_sum',
    'reduce_messages',
    'reduce_messages_grads',
    'softmax_grads',
    'softmax_rows',
    'sum_rows',
    'typed_sum',
    'typed_sum_grads',
    'why_refused',
]


def why_refused(operation: str, tensors: list[Tensor]) -> str | None:
    r"""Says why this back end cannot take a call."""
    for tensor in tensors:
        if not tensor.is_cpu:
            return 'it runs on the CPU alone'
    if operation not in __all__ and operation != 'sort_by_group':
        return None
    for tensor in tensors:
        if tensor.dtype not in _DTYPES:
            return 'it takes float32 and float64 alone'
        if tensor.size(0) >= _MAX_ROWS or 0 in tensor.shape[1:]:
            return 'a tensor has too many rows, or no columns'
    return None
