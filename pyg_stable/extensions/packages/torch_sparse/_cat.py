"""Joins matrices, and keeps the counts and pointers that all of them have."""
import torch

from .tensor import SparseTensor


def _stacked(tensors: list[SparseTensor], down: bool,
             right: bool) -> SparseTensor:
    rows, cols, values, m, n = [], [], [], 0, 0
    for part in tensors:
        row, col, value = part.coo()
        rows.append(row + m if down else row)
        cols.append(col + n if right else col)
        if value is not None:
            values.append(value)
        m = m + part.size(0) if down else max(m, part.size(0))
        n = n + part.size(1) if right else max(n, part.size(1))
    if len(values) > 0 and len(values) < len(tensors):
        values = [part._value_or_ones(values[0].dtype) for part in tensors]
    out = SparseTensor(torch.cat(rows), None, torch.cat(cols),
                       torch.cat(values) if len(values) > 0 else None, (m, n),
                       down, True)

    if all([part.storage.num_cached_keys() == 5 for part in tensors]):
        if down and right:
            return out.fill_cache_()
        if down:
            out.storage._rowcount = out.storage.rowcount()
        else:
            out.storage._colptr = out.storage.colptr()
    return out


def cat_first(tensors: list[SparseTensor]) -> SparseTensor:
    return _stacked(tensors, True, False)


def cat_second(tensors: list[SparseTensor]) -> SparseTensor:
    return _stacked(tensors, False, True)


def cat_diag(tensors: list[SparseTensor]) -> SparseTensor:
    return _stacked(tensors, True, True)


def cat(tensors: list[SparseTensor],
        dim: int | tuple[int, int] | list[int]) -> SparseTensor:
    """Joins along one dimension, or along the diagonal for `(0, 1)`."""
    if not isinstance(dim, int):
        if not torch.jit.is_scripting():
            if sorted(dim) != [0, 1]:
                raise ValueError(
                    f"'dim' must be a number or (0, 1) (got {dim})")
        return cat_diag(tensors)
    count = tensors[0].dim()
    if dim < -count or dim >= count:
        raise IndexError(f"'dim' is {dim}, but there are {count} dimensions")
    axis = dim % count
    if axis < 2:
        return _stacked(tensors, axis == 0, axis == 1)
    values = [part._value_or_ones() for part in tensors]
    return tensors[0].set_value(torch.cat(values, axis - 1), 'coo')
