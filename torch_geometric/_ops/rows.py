r"""Shapes, picks and adds up rows, in the way that suits a device."""
import functools
import math
import warnings

import torch
from torch import Tensor

from torch_geometric._numerics import widen
from torch_geometric._ops import devices
from torch_geometric._runtime import standalone

PIECE = 64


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


def sum_bags(rows: Tensor, members: Tensor, ptr: Tensor,
             weight: Tensor | None = None) -> Tensor:
    r"""Adds up each run of :obj:`rows[members]` in order, with no copy."""
    if members.dtype != ptr.dtype:
        members, ptr = members.long(), ptr.long()
    return torch.embedding_bag(rows.detach().contiguous(), members, ptr, False,
                               0, False, weight, True)[0]


class Bags:
    r"""Runs of any length, of :obj:`num_members` members in all.

    CUDA walks each run with one thread, so all would wait for a hub. There,
    short pieces are added up first, and then the pieces of each run.
    """
    def __init__(self, ptr: Tensor, num_members: int) -> None:
        self.ptr = ptr
        self.pieces: tuple[Tensor, Tensor] | None = None
        if devices.keeps_gpu_busy(ptr, num_members):
            cuts = torch.arange(0, num_members, PIECE, dtype=ptr.dtype,
                                device=ptr.device)
            self.ptr = torch.cat([ptr, cuts]).sort().values
            ids = torch.arange(self.ptr.numel() - 1, device=ptr.device)
            firsts = torch.arange(ptr.numel(), device=ptr.device)
            self.pieces = (ids, firsts + torch.searchsorted(cuts, ptr))

    def sum(self, rows: Tensor, members: Tensor,
            weight: Tensor | None = None) -> Tensor:
        sums = sum_bags(rows, members, self.ptr, weight)
        return sums if self.pieces is None else sum_bags(sums, *self.pieces)


def leaky_backward(grad: Tensor, z: Tensor, slope: float) -> Tensor:
    r"""Returns :obj:`grad` times the derivative of :obj:`leaky_relu(z)`."""
    return torch.ops.aten.leaky_relu_backward(grad.expand_as(z), z, slope,
                                              False)


def quiet_csr(ptr: Tensor, col: Tensor, values: Tensor,
              num_cols: int) -> Tensor:
    r"""Returns a matrix of indices that are checked, with no warning."""
    _use_up_beta_warning()
    return torch.sparse_csr_tensor(ptr.to(col.dtype), col, values,
                                   (ptr.numel() - 1, num_cols),
                                   device=values.device,
                                   check_invariants=False)


@functools.cache
def _use_up_beta_warning() -> None:
    # PyTorch warns at the first CSR tensor, which the user did not ask for.
    with warnings.catch_warnings():
        warnings.simplefilter('ignore')
        torch.sparse_csr_tensor([0, 1], [0], [1.0], device='cpu')
