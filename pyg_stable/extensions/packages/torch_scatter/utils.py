"""Shapes of indices and of results."""
from torch import Tensor


def broadcast(src: Tensor, other: Tensor, dim: int) -> Tensor:
    """Expands an index, which lies along `dim` if it is a vector."""
    shape = [1] * (dim % other.dim() if src.dim() == 1 else 0) + list(
        src.shape)
    return src.reshape(shape + [1] *
                       (other.dim() - len(shape))).expand_as(other)


def count_groups(index: Tensor, dim: int, out: Tensor | None,
                 dim_size: int | None) -> int:
    if out is not None:
        return out.size(dim)
    if dim_size is not None:
        return dim_size
    return int(index.max()) + 1 if index.numel() > 0 else 0
