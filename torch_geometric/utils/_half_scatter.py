import torch
from torch import Tensor

from torch_geometric._ordered.dispatch import is_eager_lookup
from torch_geometric._ordered.kernels import (
    from_rows,
    is_too_large_to_widen,
    sum_in_blocks,
)


def scatter_in_blocks(src: Tensor, index: Tensor, dim: int, size: int,
                      reduce: str) -> Tensor | None:
    r"""Returns the sum or mean of a large input in half precision, whose
    float32 copy would triple its memory. For other calls, :obj:`None`.
    """
    if (reduce not in ('sum', 'add', 'mean') or not is_too_large_to_widen(src)
            or not is_eager_lookup(src, index) or type(index) is not Tensor
            or index.numel() != src.size(dim)):
        return None

    rows = sum_in_blocks(src, dim, index, int(size))
    if reduce == 'mean':
        count = index.new_zeros(size).scatter_add_(0, index,
                                                   torch.ones_like(index))
        rows = rows / count.clamp_(min=1).view(-1, 1)
    return from_rows(rows, src, dim)
