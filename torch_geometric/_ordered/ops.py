r"""The ordered operations, in the shapes that layers and utilities use."""
from collections.abc import Callable

import torch
from torch import Tensor

from torch_geometric._compile import is_compiling
from torch_geometric._ordered.cache import PLANS
from torch_geometric._ordered.dispatch import (
    is_eager_lookup,
    runs_eagerly,
    use_ordered,
)
from torch_geometric._ordered.extremes import extreme_rows
from torch_geometric._ordered.few import (
    has_few_rows,
    is_plain_sum,
    on_used_groups,
)
from torch_geometric._ordered.kernels import (
    Gather,
    count_rows,
    from_rows,
    ordered_sum,
    reduce_buckets,
    to_rows,
)
from torch_geometric.index import Index

_DENSE_REDUCTIONS = {
    'max': 'amax',
    'amax': 'amax',
    'min': 'amin',
    'amin': 'amin',
    'mul': 'prod',
}


def gather(src: Tensor, dim: int, index: Tensor) -> Tensor:
    r"""Returns :obj:`src.index_select(dim, index)`. Its backward adds up in
    float32 or wider, and in order while deterministic algorithms are on.
    """
    if not torch.jit.is_scripting():
        if _needs_own_backward(src) and is_eager_lookup(src, index):
            return Gather.apply(src, dim, _unwrap(index),
                                use_ordered(src, index))
    return src.index_select(dim, index)


def take(src: Tensor, key: Tensor) -> Tensor:
    r"""As :func:`gather`, for :obj:`src[key]` with an index or a mask."""
    if not torch.jit.is_scripting():
        if runs_eagerly(src) and type(key) in (Tensor, Index):
            return _take(src, key)
    return src[key]


def ordered_scatter(src: Tensor, index: Tensor, dim: int, size: int,
                    reduce: str) -> Tensor | None:
    r"""Returns the result of :func:`~torch_geometric.utils.scatter`, or
    :obj:`None` where its plain operations should run or raise.
    """
    if not use_ordered(src, index) or index.numel() != src.size(dim):
        return None

    index, size = _unwrap(index), int(size)
    if reduce in ('sum', 'add', 'mean'):
        given = to_rows(src, dim)
        rows = ordered_sum(given, index, size)
        if reduce == 'mean':
            count = count_rows(given, index, size)
            rows = rows.div_(count.clamp(min=1).view(-1, 1))
    elif reduce in _DENSE_REDUCTIONS:
        is_extreme = reduce != 'mul' and src.numel() > 0
        kernel = extreme_rows if is_extreme else reduce_buckets
        rows = kernel(to_rows(src, dim), PLANS.get(index, size),
                      _DENSE_REDUCTIONS[reduce])
    else:
        return None
    return from_rows(rows, src, dim)


def scatter_few_rows(scatter: Callable, src: Tensor, index: Tensor, dim: int,
                     size: int, reduce: str) -> Tensor | None:
    r"""Runs :obj:`scatter` on the groups in use alone, where it would take
    several passes over a mostly empty output. Otherwise, :obj:`None`.
    """
    if (not isinstance(src, Tensor) or is_compiling()
            or not _takes_more_passes(src, dim, reduce)
            or not is_eager_lookup(src, index)
            or index.numel() != src.size(dim)):
        return None
    sorts_anyway = reduce in _DENSE_REDUCTIONS and use_ordered(src, index)
    if not has_few_rows(src, index, int(size), sorts_anyway):
        return None
    return on_used_groups(
        lambda members, groups: scatter(src, members, dim, groups, reduce),
        _unwrap(index), dim, int(size), float(reduce == 'mul'))


def _takes_more_passes(src: Tensor, dim: int, reduce: str) -> bool:
    if not src.is_floating_point():
        return False
    if reduce in ('sum', 'add') and is_plain_sum(src, dim):
        return False
    return (torch.are_deterministic_algorithms_enabled()
            or src.element_size() < 4
            or (src.requires_grad and reduce in _DENSE_REDUCTIONS))


def _needs_own_backward(src: Tensor) -> bool:
    return (isinstance(src, Tensor) and src.requires_grad
            and not is_compiling()
            and (src.element_size() < 4
                 or torch.are_deterministic_algorithms_enabled())
            and torch.is_grad_enabled())


def _take(src: Tensor, key: Tensor) -> Tensor:
    is_special = _needs_own_backward(src)
    if is_special and key.dtype == torch.bool and key.shape == src.shape[:1]:
        key = key.nonzero().view(-1)
    # On the CPU this is faster, and its backward repeats on several threads.
    if ((is_special or src.is_cpu) and key.dim() == 1 and src.dim() > 0
            and key.dtype in (torch.int32, torch.int64)
            and src.device == key.device):
        try:
            return gather(src, 0, _unwrap(key))
        except (IndexError, RuntimeError):
            if not src.is_cpu:
                raise
    return src[key]  # This allows negative keys, and words the error.


def _unwrap(index: Tensor) -> Tensor:
    return index.as_tensor() if isinstance(index, Index) else index
