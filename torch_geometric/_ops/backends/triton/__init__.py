r"""The kernels in Triton, for CUDA and for Triton's interpreter. Where neither
can be had, importing this raises an :class:`ImportError`.

No kernel has an atomic operation, and each has fixed launch settings, so a sum
has the same order in every run.
"""
import torch

from torch_geometric._ops.dispatch.backends import Call

from .launch import require_device, why_cannot_launch

require_device()

_DTYPES = (torch.float32, torch.float64, torch.int32, torch.int64)
_REDUCTIONS = {'sum', 'mean', 'amax', 'amin'}
_MAX_WIDTH = 2**16


def why_refused(call: Call) -> str | None:
    given = call.arguments
    if 'reductions' in given and (
            given.get('edge_attr') is not None or given.get('is_rectified')
            or not set(given['reductions'].split(',')) <= _REDUCTIONS):
        return 'it takes only an SpMM, by sum, mean, max and min'
    tensors = list(call.tensors())
    for tensor in tensors:
        if tensor.device != tensors[0].device:
            return 'its tensors are on different devices'
        if tensor.dtype not in _DTYPES:
            return 'it takes float32 and float64 alone'
        if not 0 < tensor.numel() <= _MAX_WIDTH * tensor.size(0):
            return 'a tensor is empty, or has too many columns'
    return why_cannot_launch(call.device)
