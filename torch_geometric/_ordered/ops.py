r"""The ordered operations, in the shapes that layers and utilities use."""
import torch
from torch import Tensor

from torch_geometric._compile import is_compiling
from torch_geometric._ordered.cache import PLANS
from torch_geometric._ordered.dispatch import runs_eagerly, use_ordered
from torch_geometric._ordered.kernels import (
    Gather,
    SumRows,
    from_rows,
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
    r"""Returns :obj:`src.index_select(dim, index)`, with a backward that is
    ordered while deterministic algorithms are on.
    """
    if not torch.jit.is_scripting():
        if _is_differentiated(src) and use_ordered(src, index):
            return Gather.apply(src, dim, _unwrap(index))
    return src.index_select(dim, index)


def take(src: Tensor, key: Tensor) -> Tensor:
    r"""As :func:`gather`, for :obj:`src[key]` with an index or a mask."""
    if not torch.jit.is_scripting():
        if _is_differentiated(src) and runs_eagerly(key):
            if key.dtype == torch.bool and key.shape == src.shape[:1]:
                key = key.nonzero().view(-1)
            if use_ordered(src, key):
                return Gather.apply(src, 0, _unwrap(key))
        if _is_flat_lookup(src, key):
            return _look_up(src, key)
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
        rows = SumRows.apply(to_rows(src, dim), index, size)
        if reduce == 'mean':
            count = PLANS.get(index, size).count
            rows = rows / count.clamp(min=1).view(-1, 1)
    elif reduce in _DENSE_REDUCTIONS:
        rows = reduce_buckets(to_rows(src, dim), PLANS.get(index, size),
                              _DENSE_REDUCTIONS[reduce])
    else:
        return None
    return from_rows(rows, src, dim)


def _is_differentiated(src: Tensor) -> bool:
    return (not is_compiling() and torch.are_deterministic_algorithms_enabled()
            and isinstance(src, Tensor) and src.requires_grad
            and torch.is_grad_enabled())


def _is_flat_lookup(src: Tensor, key: Tensor) -> bool:
    return (not is_compiling() and runs_eagerly(src) and runs_eagerly(key)
            and src.is_cpu and key.is_cpu and src.dim() == key.dim() == 1
            and key.dtype in (torch.int32, torch.int64))


def _look_up(src: Tensor, key: Tensor) -> Tensor:
    try:  # Faster, and its backward repeats on several threads.
        return src.index_select(0, key)
    except IndexError:
        return src[key]  # This allows negative keys, and words the error.


def _unwrap(index: Tensor) -> Tensor:
    return index.as_tensor() if isinstance(index, Index) else index
