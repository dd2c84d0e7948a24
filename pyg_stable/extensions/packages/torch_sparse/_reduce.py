"""Reductions of a matrix. Only its entries count, and not its zeros."""
import torch
from torch import Tensor

from .storage import reduce_values
from .tensor import SparseTensor


def reduction(src: SparseTensor, dim: int | None = None,
              reduce: str = 'sum') -> Tensor:
    value, adds = src.storage._value, reduce in ['sum', 'add']
    if dim is not None and dim % src.dim() < 2:
        axis = 1 - dim % src.dim()
        if value is None:
            counts = src.storage.rowcount(
            ) if axis == 0 else src.storage.colcount()
            return counts.float() if adds else torch.ones_like(
                counts, dtype=torch.float32)
        index = src.storage.row() if axis == 0 else src.storage._col
        return reduce_values(value, index, src.sparse_size(axis), reduce)

    if value is None:
        return src.storage._col.new_full([], src.nnz() if adds else 1).float()
    value, axis = (value.reshape(-1),
                   0) if dim is None else (value, dim % src.dim() - 1)
    if adds or reduce == 'mean':
        return value.sum(axis) if adds else value.mean(axis)
    if reduce not in ['min', 'max']:
        raise ValueError(f"There is no reduction '{reduce}'")
    if dim is None:
        return value.min() if reduce == 'min' else value.max()
    return value.min(axis)[0] if reduce == 'min' else value.max(axis)[0]


def sum(src: SparseTensor, dim: int | None = None) -> Tensor:
    return reduction(src, dim, 'sum')


def mean(src: SparseTensor, dim: int | None = None) -> Tensor:
    return reduction(src, dim, 'mean')


def min(src: SparseTensor, dim: int | None = None) -> Tensor:
    return reduction(src, dim, 'min')


def max(src: SparseTensor, dim: int | None = None) -> Tensor:
    return reduction(src, dim, 'max')
