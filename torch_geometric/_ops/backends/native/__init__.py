r"""The kernels in C++, for the CPU. Without a built library, importing this
raises an :class:`ImportError`.
"""
import torch

from torch_geometric._ops.dispatch.backends import Call

from . import ffi  # noqa: F401

_MAX_ROWS = 2**30  # With a loop for each node, a slot still fits into 31 bits.
_DTYPES = (torch.float32, torch.float64, torch.int32, torch.int64)
_OF_ANY_SIZE = ('find_neighbors', 'match', 'sample_farthest', 'walk')


def why_refused(call: Call) -> str | None:
    if call.device != 'cpu':
        return 'it runs on the CPU alone'
    for tensor in () if call.operation in _OF_ANY_SIZE else call.tensors():
        if not tensor.is_cpu:
            return 'it runs on the CPU alone'
        if tensor.dtype not in _DTYPES:
            return 'it takes float32 and float64 alone'
        if (shape := tensor.shape)[0] >= _MAX_ROWS or 0 in shape[1:]:
            return 'a tensor has too many rows, or no columns'
    return None
