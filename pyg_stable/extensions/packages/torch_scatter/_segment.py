"""Reductions along the last dimension of a sorted index, or of a pointer."""
import torch
from torch import Tensor

from pyg_stable.extensions.operators import ops

from ._scatter import scatter, scatter_max, scatter_min


def _into(out: Tensor | None, result: Tensor) -> Tensor:
    return result if out is None else out.copy_(result)


def _as_index_of(src: Tensor, index: Tensor) -> Tensor:
    return index.reshape(list(index.shape) + [1] * (src.dim() - index.dim()))


def segment_coo(src: Tensor, index: Tensor, out: Tensor | None = None,
                dim_size: int | None = None, reduce: str = 'sum') -> Tensor:
    return scatter(src, index, index.dim() - 1, out, dim_size, reduce)


def segment_sum_coo(src: Tensor, index: Tensor, out: Tensor | None = None,
                    dim_size: int | None = None) -> Tensor:
    return segment_coo(src, index, out, dim_size, 'sum')


def segment_mean_coo(src: Tensor, index: Tensor, out: Tensor | None = None,
                     dim_size: int | None = None) -> Tensor:
    return segment_coo(src, index, out, dim_size, 'mean')


def segment_min_coo(src: Tensor, index: Tensor, out: Tensor | None = None,
                    dim_size: int | None = None) -> tuple[Tensor, Tensor]:
    return scatter_min(src, index, index.dim() - 1, out, dim_size)


def segment_max_coo(src: Tensor, index: Tensor, out: Tensor | None = None,
                    dim_size: int | None = None) -> tuple[Tensor, Tensor]:
    return scatter_max(src, index, index.dim() - 1, out, dim_size)


def gather_coo(src: Tensor, index: Tensor,
               out: Tensor | None = None) -> Tensor:
    return _into(out, ops.spread(src, index, index.dim() - 1))


def segment_sum_csr(src: Tensor, indptr: Tensor,
                    out: Tensor | None = None) -> Tensor:
    return _into(out, ops.segment(src, indptr, 'sum'))


def segment_mean_csr(src: Tensor, indptr: Tensor,
                     out: Tensor | None = None) -> Tensor:
    return _into(out, ops.segment(src, indptr, 'mean'))


def segment_min_csr(src: Tensor, indptr: Tensor,
                    out: Tensor | None = None) -> tuple[Tensor, Tensor]:
    found, place = ops.segment_extreme(src, indptr, 'min')
    return _into(out, found), place


def segment_max_csr(src: Tensor, indptr: Tensor,
                    out: Tensor | None = None) -> tuple[Tensor, Tensor]:
    found, place = ops.segment_extreme(src, indptr, 'max')
    return _into(out, found), place


def segment_csr(src: Tensor, indptr: Tensor, out: Tensor | None = None,
                reduce: str = 'sum') -> Tensor:
    """Reduces each `src[indptr[i]:indptr[i + 1]]`, and overwrites `out`."""
    if reduce in ['min', 'max']:
        return _into(out, ops.segment_extreme(src, indptr, reduce)[0])
    if reduce not in ['sum', 'add', 'mean']:
        raise ValueError("'reduce' must be 'sum', 'add', 'mean', 'min' or "
                         f"'max' (got '{reduce}')")
    return _into(out, ops.segment(src, indptr, reduce))


def gather_csr(src: Tensor, indptr: Tensor,
               out: Tensor | None = None) -> Tensor:
    """Repeats each slice for the length of its segment."""
    dim = indptr.dim() - 1
    size = int(indptr.max()) if src.numel() > 0 else 0
    index = ops.ptr_to_index(indptr if size > 0 else 0 * indptr,
                             size if out is None else out.size(dim))
    is_inside = (index >= 0) & (index < src.size(dim))
    found = ops.spread(src, index * is_inside, dim)
    rest = found.new_zeros([1]) if out is None else out
    return _into(out, torch.where(_as_index_of(src, is_inside), found, rest))


segment_add_coo, segment_add_csr = segment_sum_coo, segment_sum_csr
