r"""Adds up runs of rows in order, and makes CSR tensors, by PyTorch alone."""
import functools
import warnings

import torch
from torch import Tensor

from torch_geometric._ops.dispatch import devices

PIECE = 64


def sum_runs(rows: Tensor, members: Tensor, ptr: Tensor, *merge: Tensor,
             weight: Tensor | None = None) -> Tensor:
    r"""Adds up each run of :obj:`rows[members]`, with no copy. The runs may
    come from :func:`cut_runs`.
    """
    if members.dtype != ptr.dtype:
        members, ptr = members.long(), ptr.long()
    sums = torch.embedding_bag(rows.detach().contiguous(), members, ptr, False,
                               0, False, weight, True)[0]
    return sum_runs(sums, *merge) if merge else sums


def cut_runs(ptr: Tensor, num_members: int) -> tuple[Tensor, ...]:
    r"""CUDA walks each run with one thread, so all would wait for a hub.
    There, short pieces are added up first, and then the pieces of each run.
    """
    if not devices.keeps_gpu_busy(ptr, num_members):
        return (ptr, )
    cuts = torch.arange(0, num_members, PIECE, dtype=ptr.dtype,
                        device=ptr.device)
    pieces = torch.cat([ptr, cuts]).sort().values
    ids = torch.arange(pieces.numel() - 1, device=ptr.device)
    firsts = torch.arange(ptr.numel(), device=ptr.device)
    return pieces, ids, firsts + torch.searchsorted(cuts, ptr)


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
