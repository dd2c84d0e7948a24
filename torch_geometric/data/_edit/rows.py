r"""Counts and picks the rows of an attribute, whatever its type.

A row is one entry along the attribute's own :meth:`__cat_dim__`.
"""
from typing import Any

import numpy as np
import torch
from torch import Tensor

from torch_geometric.typing import SparseTensor, TensorFrame


def row_dim(store: Any, key: str) -> Any:
    return store._parent().__cat_dim__(key, store[key], store)


def count_rows(store: Any, key: str) -> int | None:
    value = store[key]
    if isinstance(value, (list, tuple, TensorFrame)):
        return len(value)
    if isinstance(value, SparseTensor):
        shape = value.sizes()
    elif isinstance(value, np.ndarray) or (isinstance(value, Tensor)
                                           and not value.is_nested):
        shape = value.shape
    else:
        return None
    dim = row_dim(store, key) if len(shape) > 0 else None
    return shape[dim] if isinstance(dim, int) else None


def take_rows(store: Any, key: str, index: Tensor) -> Any:
    value = store[key]
    if isinstance(value, (list, tuple)):
        return [value[i] for i in index.tolist()]
    if isinstance(value, TensorFrame):
        return value[index]
    dim = row_dim(store, key)
    if isinstance(value, np.ndarray):
        return value.take(index.cpu().numpy(), axis=dim)
    if isinstance(value, SparseTensor):
        return value.index_select(dim, index.to(value.device()))
    index = index.to(value.device)
    if value.layout in (torch.sparse_csr, torch.sparse_csc):
        rows = value.to_sparse_coo().index_select(dim, index)
        return rows.to_sparse(layout=value.layout)
    return value.index_select(dim, index)


def take_or_fill(store: Any, key: str, origin: Tensor, fill: float) -> Any:
    r"""An :obj:`origin` of :obj:`-1` is a new row. A list gets :obj:`None`."""
    value = store[key]
    if isinstance(value, (list, tuple)):
        return [None if i < 0 else value[i] for i in origin.tolist()]
    if not (isinstance(value, np.ndarray) or
            (isinstance(value, Tensor) and value.layout == torch.strided)):
        raise ValueError(f"'{key}' cannot get new rows, since it is no dense "
                         f"tensor. Make it dense, or remove it first")
    dim = row_dim(store, key)
    shape = list(value.shape)
    origin = origin.where(origin >= 0, shape[dim])
    shape[dim] = 1
    if isinstance(value, np.ndarray):
        row = np.full(shape, fill, value.dtype) if fill else np.zeros(
            shape, value.dtype)
        return np.concatenate([value, row], dim).take(origin.tolist(), dim)
    extended = torch.cat([value, value.new_full(shape, fill)], dim)
    return extended.index_select(dim, origin.to(value.device))


def take_block(matrix: Tensor, start: Tensor, stop: Tensor) -> Tensor:
    r"""Cuts one graph out of the sparse matrix of a batch."""
    block = matrix.to_sparse_coo()
    for dim in range(2):
        index = torch.arange(int(start[dim]), int(stop[dim]))
        block = block.index_select(dim, index.to(matrix.device))
    return block.coalesce().to_sparse(layout=matrix.layout)


def as_positions(subset: Any, size: int) -> Tensor:
    r"""Reads a mask, an index or a list of either as a tensor would."""
    if not isinstance(subset, Tensor):
        subset = torch.as_tensor(subset,
                                 dtype=None if len(subset) else torch.long)
    if subset.dtype == torch.bool:
        if subset.shape != (size, ):
            raise IndexError(f"The mask must have one entry for each of the "
                             f"{size} rows (got {list(subset.shape)})")
        return subset.nonzero().view(-1)
    if subset.dtype not in (torch.int32, torch.int64):
        raise IndexError(f"An index must hold integers or booleans (got "
                         f"'{subset.dtype}')")
    index = subset.long().reshape(-1)
    if index.numel() == 0:
        return index
    low, high = map(int, index.aminmax())
    if low < -size or high >= size:
        raise IndexError(f"The index {high if high >= size else low} is out "
                         f"of range for {size} rows")
    return index.where(index >= 0, index + size) if low < 0 else index
