r"""Picks and adds up rows without autograd, in the way that suits a device."""
import torch
from torch import Tensor

# Below this many rows, a GPU's time goes into starting the kernels.
MANY_ROWS = 2**15
PIECE = 64


def suits_gpu(tensor: Tensor, num_rows: int) -> bool:
    return tensor.is_cuda and num_rows >= MANY_ROWS


def filled(like: Tensor, shape: list[int], value: float) -> Tensor:
    r"""Returns :obj:`like.new_full(shape, value)` in one pass. Under the
    deterministic flag, that call would write NaN everywhere first.
    """
    return like.new_full((), -value).expand(shape).neg()


def select_rows(rows: Tensor, index: Tensor) -> Tensor:
    r"""Returns :obj:`rows.index_select(0, index)`."""
    # CUDA spends a whole block of threads on each row, however narrow.
    if (suits_gpu(rows, index.numel()) and rows.dim() == 2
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
        if suits_gpu(ptr, num_members):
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
