r"""The kernels in Triton, for CUDA and for Triton's interpreter. Where neither
can be had, importing this raises an :class:`ImportError`.

No kernel has an atomic operation, and each has fixed launch settings, so a sum
has the same order in every run.
"""
import torch
from torch import Tensor

from .attention import attend, attend_grads, softmax_grads, softmax_rows
from .extremes import reduce_messages, reduce_messages_grads
from .launch import require_device, why_cannot_launch
from .products import edge_dot, neighbor_sum, normalized_sum, sum_rows

require_device()

_DTYPES = (torch.float32, torch.float64, torch.int32, torch.int64)
_MAX_WIDTH = 2**16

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
    'why_cannot_launch',
    'why_refused',
]


def why_refused(operation: str, tensors: list[Tensor]) -> str | None:
    r"""Says why this back end cannot take a call."""
    for tensor in tensors:
        if tensor.device != tensors[0].device:
            return 'its tensors are on different devices'
        if tensor.dtype not in _DTYPES:
            return 'it takes float32 and float64 alone'
        if not 0 < tensor.numel() <= _MAX_WIDTH * tensor.size(0):
            return 'a tensor is empty, or has too many columns'
    return why_cannot_launch(tensors[0].device.type)
