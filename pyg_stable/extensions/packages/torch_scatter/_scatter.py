"""Reductions by an index in any order."""
import torch
from torch import Tensor

from pyg_stable.extensions.operators import ops

from .utils import broadcast, count_groups


def scatter_sum(src: Tensor, index: Tensor, dim: int = -1,
                out: Tensor | None = None,
                dim_size: int | None = None) -> Tensor:
    sums = ops.scatter(src, index, dim, count_groups(index, dim, out,
                                                     dim_size), 'sum')
    return sums if out is None else out.add_(sums)


def scatter_mul(src: Tensor, index: Tensor, dim: int = -1,
                out: Tensor | None = None,
                dim_size: int | None = None) -> Tensor:
    products = ops.scatter(src, index, dim,
                           count_groups(index, dim, out, dim_size), 'mul')
    return products if out is None else out.copy_(out.clone() * products)


def scatter_mean(src: Tensor, index: Tensor, dim: int = -1,
                 out: Tensor | None = None,
                 dim_size: int | None = None) -> Tensor:
    size = count_groups(index, dim, out, dim_size)
    if out is None:
        return ops.scatter(src, index, dim, size, 'mean')
    count = count_members(src, index, dim, size).clamp(min=1)
    if out.is_floating_point():
        return out.copy_(
            (out + ops.scatter(upcast(src), index, dim, size, 'sum')) / count)
    return scatter_sum(src, index, dim, out).div_(count, rounding_mode='floor')


def count_members(src: Tensor, index: Tensor, dim: int, size: int) -> Tensor:
    ones = torch.ones_like(broadcast(index, src, dim), dtype=torch.long)
    return ops.scatter(ones, index, dim, size, 'sum')


def upcast(src: Tensor) -> Tensor:
    is_half = src.is_floating_point() and src.element_size() < 4
    return src.float() if is_half else src


def _extreme(src: Tensor, index: Tensor, dim: int, out: Tensor | None,
             dim_size: int | None, reduce: str) -> tuple[Tensor, Tensor]:
    found, place = ops.scatter_extreme(src, index, dim,
                                       count_groups(index, dim, out, dim_size),
                                       reduce)
    if out is None:
        return found, place
    wins = (place < src.size(dim)) & (found > out
                                      if reduce == 'max' else found < out)
    return out.copy_(torch.where(wins, found, out)), place.masked_fill(
        ~wins, src.size(dim))


def scatter_min(src: Tensor, index: Tensor, dim: int = -1,
                out: Tensor | None = None,
                dim_size: int | None = None) -> tuple[Tensor, Tensor]:
    return _extreme(src, index, dim, out, dim_size, 'min')


def scatter_max(src: Tensor, index: Tensor, dim: int = -1,
                out: Tensor | None = None,
                dim_size: int | None = None) -> tuple[Tensor, Tensor]:
    """Returns the maximum and its first position. An empty group gives zero
    and the length of `src`.
    """
    return _extreme(src, index, dim, out, dim_size, 'max')


def scatter(src: Tensor, index: Tensor, dim: int = -1,
            out: Tensor | None = None, dim_size: int | None = None,
            reduce: str = 'sum') -> Tensor:
    """Reduces the slices of `src` along `dim` that have the same index. A
    given `out` joins the reduction.
    """
    if reduce in ['sum', 'add']:
        return scatter_sum(src, index, dim, out, dim_size)
    if reduce == 'mean':
        return scatter_mean(src, index, dim, out, dim_size)
    if reduce == 'mul':
        return scatter_mul(src, index, dim, out, dim_size)
    if reduce not in ['min', 'max']:
        raise ValueError("'reduce' must be 'sum', 'add', 'mean', 'mul', 'min' "
                         f"or 'max' (got '{reduce}')")
    return _extreme(src, index, dim, out, dim_size, reduce)[0]


scatter_add = scatter_sum
