# mypy: disable-error-code="no-redef, empty-body"
# ruff: noqa: F811
"""Products with dense and with sparse matrices."""
import torch
from torch import Tensor

from pyg_stable.extensions.operators import ops

from .tensor import SparseTensor

# TorchScript picks the result's type by these. A later PyTorch may lack it.
overload = getattr(torch.jit, '_overload', lambda function: function)


def spmm_sum(src: SparseTensor, other: Tensor) -> Tensor:
    return spmm(src, other, 'sum')


def spmm_mean(src: SparseTensor, other: Tensor) -> Tensor:
    return spmm(src, other, 'mean')


def _extreme(src: SparseTensor, other: Tensor,
             reduce: str) -> tuple[Tensor, Tensor]:
    row, col, value = src.coo()
    return ops.product_extreme(row, col, value, src.sparse_size(0), other,
                               reduce)


def spmm_min(src: SparseTensor, other: Tensor) -> tuple[Tensor, Tensor]:
    return _extreme(src, other, 'min')


def spmm_max(src: SparseTensor, other: Tensor) -> tuple[Tensor, Tensor]:
    return _extreme(src, other, 'max')


def spmm(src: SparseTensor, other: Tensor, reduce: str = 'sum') -> Tensor:
    if reduce in ['min', 'max']:
        return _extreme(src, other, reduce)[0]
    if reduce not in ['sum', 'add', 'mean']:
        raise ValueError("'reduce' must be 'sum', 'add', 'mean', 'min' or "
                         f"'max' (got '{reduce}')")
    row, col, value = src.coo()
    return ops.product(row, col, value, src.sparse_size(0), other, reduce)


def spspmm(src: SparseTensor, other: SparseTensor,
           reduce: str = 'sum') -> SparseTensor:
    if reduce not in ['sum', 'add']:
        raise NotImplementedError('A product of two sparse matrices only sums')
    if src.sparse_size(1) != other.sparse_size(0):
        raise ValueError(f'Cannot multiply {src.sparse_size(1)} columns with '
                         f'{other.sparse_size(0)} rows')
    a, b, sizes = src.csr(), other.csr(), (src.sparse_size(0),
                                           other.sparse_size(1))
    row, col, value = ops.sparse_product([a[0], b[0]], [a[1], b[1]], a[2],
                                         b[2], sizes[1])
    return src._of_entries(
        row, col, value if src.has_value() or other.has_value() else None,
        sizes)


def spspmm_sum(src: SparseTensor, other: SparseTensor) -> SparseTensor:
    return spspmm(src, other, 'sum')


@overload
def matmul(src: SparseTensor, other: Tensor, reduce: str) -> Tensor:
    pass


@overload
def matmul(src: SparseTensor, other: SparseTensor,
           reduce: str) -> SparseTensor:
    pass


def matmul(src: SparseTensor, other: Tensor | SparseTensor,
           reduce: str = 'sum') -> Tensor | SparseTensor:
    if isinstance(other, Tensor):
        return spmm(src, other, reduce)
    return spspmm(src, other, reduce)


spmm_add, spspmm_add = spmm_sum, spspmm_sum
