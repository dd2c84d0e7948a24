r"""Multiplies runs of rows, each by the matrix of its type."""
import torch
from torch import Tensor

from torch_geometric._torch import is_eager


def product_by_type(x: Tensor, type_ptr: Tensor,
                    weight: Tensor) -> Tensor | None:
    r"""The backward of a slice takes a pass over all rows, and so would each
    type. That of a split takes one for all.
    """
    if not is_eager(x, type_ptr, weight) or x.dim() != 2:
        return None
    ptr = type_ptr.tolist()
    if len(ptr) != len(weight) + 1 or ptr[0] != 0 or ptr[-1] != len(x):
        return None
    sizes = [end - start for start, end in zip(ptr, ptr[1:], strict=False)]
    if not sizes or min(sizes) < 0:
        return None
    runs = zip(x.split(sizes), weight.unbind(0), strict=True)
    return torch.cat([rows @ matrix for rows, matrix in runs]).to(x.dtype)
