r"""Shapes and picks rows, in the way that suits a device."""
import math

import torch
from torch import Tensor

from torch_geometric._ops.dispatch import devices
from torch_geometric._precision import widen
from torch_geometric._torch import standalone


def as_matrix(src: Tensor, dim: int) -> Tensor:
    r"""Returns a row for each entry of :obj:`dim`."""
    if src.dim() == 2 and dim in (0, -2):
        return src
    rows = src.movedim(dim, 0)
    return rows.reshape(rows.size(0), math.prod(rows.shape[1:]))


def to_rows(src: Tensor, dim: int) -> Tensor:
    return widen(as_matrix(src, dim))


def from_rows(rows: Tensor, like: Tensor, dim: int) -> Tensor:
    r"""Undoes :func:`to_rows`, for a result with any number of rows."""
    if like.dim() == 2 and dim in (0, -2):
        return standalone(rows.to(like.dtype))
    shape = (rows.size(0), *like.movedim(dim, 0).shape[1:])
    return standalone(rows.to(like.dtype).view(shape).movedim(0, dim))


def filled(like: Tensor, shape: list[int], value: float) -> Tensor:
    r"""Returns :obj:`like.new_full(shape, value)` in one pass. Under the
    deterministic flag, that call would write NaN everywhere first.
    """
    return like.new_full((), -value).expand(shape).neg()


def select_rows(rows: Tensor, index: Tensor) -> Tensor:
    r"""Returns :obj:`rows.index_select(0, index)`."""
    # CUDA spends a whole block of threads on each row, however narrow.
    if (devices.keeps_gpu_busy(rows, index.numel()) and rows.dim() == 2
            and 1 < rows.size(1) <= 16):
        return rows.t().contiguous().index_select(1, index).t().contiguous()
    # The CPU would first copy all rows, as of the gradient of a sum.
    if (rows.is_cpu and rows.dim() == 2 and not rows.is_contiguous()
            and index.numel() < rows.size(0)):
        return rows.gather(0,
                           index.long().view(-1, 1).expand(-1, rows.size(1)))
    return rows.index_select(0, index)


def leaky_backward(grad: Tensor, z: Tensor, slope: float) -> Tensor:
    r"""Returns :obj:`grad` times the derivative of :obj:`leaky_relu(z)`."""
    return torch.ops.aten.leaky_relu_backward(grad.expand_as(z), z, slope,
                                              False)
