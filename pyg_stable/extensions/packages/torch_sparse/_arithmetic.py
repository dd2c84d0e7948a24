"""Sums and products with each entry."""
import torch
from torch import Tensor

from pyg_stable.extensions.operators import ops

from .storage import get_layout
from .tensor import SparseTensor


def _for_entries(src: SparseTensor, other: Tensor) -> Tensor:
    """Spreads a column or a row of factors over the entries."""
    if other.dim() > 1 and other.size(0) == src.size(0) and other.size(1) == 1:
        return ops.spread(other.squeeze(1), src.storage.row(), 0)
    if other.dim() > 1 and other.size(0) == 1 and other.size(1) == src.size(1):
        return ops.spread(other.squeeze(0), src.storage._col, 0)
    raise ValueError(f'Expected a column of {src.size(0)} or a row of '
                     f'{src.size(1)} entries (got shape {other.shape})')


def _combined(src: SparseTensor, other: Tensor, layout: str | None,
              adds: bool) -> Tensor:
    if get_layout(layout) == 'csc':
        other = ops.spread(other, src.storage.csc2csr(), 0)
    value = src.storage._value
    if value is None:
        return other + 1 if adds else other
    return value + other.to(
        value.dtype) if adds else value * other.to(value.dtype)


def _store(src: SparseTensor, value: Tensor) -> SparseTensor:
    """Writes into the values that it shares with its copies."""
    old = src.storage._value
    if old is not None and not value.requires_grad:
        value = old.copy_(value)
    return src.set_value_(value, 'coo')


def add_nnz(src: SparseTensor, other: Tensor,
            layout: str | None = None) -> SparseTensor:
    return src.set_value(_combined(src, other, layout, True), 'coo')


def add_nnz_(src: SparseTensor, other: Tensor,
             layout: str | None = None) -> SparseTensor:
    return _store(src, _combined(src, other, layout, True))


def add_(src: SparseTensor, other: Tensor) -> SparseTensor:
    return add_nnz_(src, _for_entries(src, other), 'coo')


def mul_nnz(src: SparseTensor, other: Tensor,
            layout: str | None = None) -> SparseTensor:
    return src.set_value(_combined(src, other, layout, False), 'coo')


def mul_nnz_(src: SparseTensor, other: Tensor,
             layout: str | None = None) -> SparseTensor:
    return _store(src, _combined(src, other, layout, False))


def mul_(src: SparseTensor, other: Tensor) -> SparseTensor:
    return mul_nnz_(src, _for_entries(src, other), 'coo')


def _joined(src: SparseTensor, other: SparseTensor) -> SparseTensor:
    a, b = src.storage._value, other.storage._value
    value: Tensor | None = None
    if a is not None and b is not None:
        value = torch.cat([a, b])
    sizes = (max(src.size(0), other.size(0)), max(src.size(1), other.size(1)))
    return SparseTensor(torch.cat([src.storage.row(),
                                   other.storage.row()]), None,
                        torch.cat([src.storage._col, other.storage._col]),
                        value, sizes, False, True)


def add(src: SparseTensor, other: Tensor | SparseTensor) -> SparseTensor:
    if isinstance(other, Tensor):
        return add_nnz(src, _for_entries(src, other), 'coo')
    return _joined(src, other).coalesce('sum')


def mul(src: SparseTensor, other: Tensor | SparseTensor) -> SparseTensor:
    if not torch.jit.is_scripting():
        if isinstance(other, int | float):  # As a tensor.
            return src.set_value(src._value_or_ones() * other, 'coo')
    if isinstance(other, Tensor):
        return mul_nnz(src, _for_entries(src, other), 'coo')
    both = _joined(src, other)
    row, col, value = both.coo()
    if value is None:
        raise ValueError("Both matrices need values. Call 'fill_value(1.0)'")
    if not (src.is_coalesced() and other.is_coalesced()):
        raise ValueError("A matrix repeats an entry. Call 'coalesce()' first")
    second = ops.true_places(~both.storage._is_first())
    return both._of_entries(row[second], col[second],
                            value[second - 1] * value[second],
                            both.sparse_sizes())
