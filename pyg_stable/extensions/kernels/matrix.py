"""Sorts the entries of sparse matrices, and multiplies by them."""
from typing import Any

import torch
from torch import Tensor

from pyg_stable.extensions.kernels.scatter import ptr_to_index, reduce_rows
from torch_geometric import _ops
from torch_geometric._lookup import gather
from torch_geometric._precision import is_half, narrow, widen
from torch_geometric._torch import as_array, is_eager, standalone


def check_bounds(index: Tensor, size: int, name: str) -> Tensor:
    """Returns the index, since TorchScript drops a call that returns none."""
    if is_eager(index):
        try:
            _ops.check_range(index, size)
        except _ops.IndexOutOfRange as error:
            raise _ops.IndexOutOfRange(f"In '{name}', {error}") from None
    return index


def from_the_start(index: Tensor, size: int) -> Tensor:
    """Checks an index, in which a negative number counts from the end."""
    if is_eager(index) and index.is_cpu and len(index) > 0:
        values = as_array(index)
        if 0 <= values.min() and values.max() < size:
            return index
    return check_bounds(index + size * (index < 0), size, 'the index')


def count(index: Tensor, size: int) -> Tensor:
    if is_eager(index) and index.is_cpu:
        return check_bounds(index, size, 'the index').bincount(minlength=size)
    return index.new_zeros(size).scatter_add(0, index, torch.ones_like(index))


def true_places(mask: Tensor) -> Tensor:
    if is_eager(mask) and mask.is_cpu:  # NumPy is several times as fast.
        return torch.from_numpy(as_array(mask).nonzero()[0])
    return mask.nonzero().view(-1)


def stable_order(index: Tensor, size: int) -> Tensor:
    return _ops.stable_order(index, size)


def sorting_order(row: Tensor, col: Tensor, rows: int,
                  cols: int) -> Tensor | None:
    """Orders by row and then by column, unless they are in that order."""
    if is_eager(row, col) and rows * cols < 2**63:
        keys: Any = torch.add(col, row, alpha=cols)
        keys = as_array(keys) if keys.is_cpu else keys
        descents = int((keys[1:] < keys[:-1]).sum())
        if descents == 0:
            return None
        if row.is_cpu and (descents < 8 or len(row) < 2048):
            # NumPy merges the runs that it finds.
            return torch.from_numpy(keys.argsort(kind='stable'))
    order = stable_order(col, cols)
    return order.index_select(0, stable_order(row.index_select(0, order),
                                              rows))


def _operands(value: Tensor | None, x: Tensor) -> tuple[Tensor | None, Tensor]:
    if x.dim() < 2 or (value is not None and value.dim() != 1):
        raise ValueError("A product needs features of two or more dimensions, "
                         "and a matrix with one number in each entry")
    if value is not None:
        is_kept = is_half(x) and value.dtype == torch.float32
        is_kept |= value.dtype == x.dtype
        value = (value if is_kept else value.to(x.dtype)).unsqueeze(1)
    return value, x if x.dim() == 2 else x.movedim(-2, 0).flatten(1)


def _like(rows: Tensor, x: Tensor) -> Tensor:
    if x.dim() == 2:
        return standalone(rows)
    shape = (rows.size(0), *x.shape[:-2], x.size(-1))
    return standalone(rows.reshape(shape).movedim(0, -2))


def product(row: Tensor, col: Tensor, value: Tensor | None, size: int,
            x: Tensor, reduce: str) -> Tensor:
    weight, rows = _operands(value, x)
    out = None
    if is_eager(row, col, rows) and (weight is None or is_eager(weight)):
        out = _ops.indexed_product(row, col, weight, size, rows, reduce)
    if out is None:
        messages = gather(widen(rows), 0, col)
        out = reduce_rows(messages if weight is None else messages * weight,
                          row, size, reduce)
    return _like(narrow(out, x), x)


def product_extreme(row: Tensor, col: Tensor, value: Tensor | None, size: int,
                    x: Tensor, reduce: str) -> tuple[Tensor, Tensor]:
    weight, rows = _operands(value, x)
    out, place = _ops.first_extreme(rows, row, size, reduce, col, weight)
    return _like(out.to(x.dtype), x), _like(place, x)


def sparse_product(ptrs: list[Tensor], cols: list[Tensor], left: Tensor | None,
                   right: Tensor | None,
                   num_cols: int) -> tuple[Tensor, Tensor, Tensor]:
    """Returns the rows, columns and values of a product of CSR matrices."""
    given = [x for x in (left, right) if x is not None]
    dtype = torch.result_type(given[0], given[-1]) if given else torch.float32
    values = [
        widen(torch.ones_like(col, dtype=dtype) if x is None else x.to(dtype))
        for x, col in zip((left, right), cols, strict=True)
    ]
    sizes = (len(ptrs[0]) - 1, len(ptrs[1]) - 1, num_cols)
    for i in range(2):
        check_bounds(cols[i], sizes[i + 1], 'col')
    rows = [
        ptr_to_index(ptr, len(col))
        for ptr, col in zip(ptrs, cols, strict=True)
    ]

    if cols[0].is_cpu and all(not x.requires_grad and bool((x > 0).all())
                              for x in values):
        # SciPy is faster, but drops an entry whose terms cancel.
        from scipy.sparse import csr_array

        a, b = (csr_array(
            (as_array(values[i]),
             as_array(cols[i].int() if max(sizes) < 2**31 else cols[i]),
             as_array(ptrs[i])), shape=sizes[i:i + 2]) for i in range(2))
        found = (b.T.tocsr() @ a.T.tocsr()).T.tocsr()  # This sorts each row.
        ptr, col = (torch.tensor(x, dtype=torch.long, device='cpu')
                    for x in (found.indptr, found.indices))
        return ptr_to_index(ptr, len(col)), col, torch.tensor(
            found.data, dtype=dtype, device='cpu')

    # Each entry on the left meets each one in its row on the right.
    counts = ptrs[1].diff()[cols[0]]
    first = torch.repeat_interleave(counts)
    shift = ptrs[1][cols[0]] - (counts.cumsum(0) - counts)
    second = torch.arange(len(first), device=first.device) + shift[first]
    keys, entry = (rows[0][first] * num_cols +
                   cols[1][second]).unique(return_inverse=True)
    terms = gather(values[0], 0, first) * gather(values[1], 0, second)
    sums = reduce_rows(terms.view(-1, 1), entry, len(keys), 'sum')
    return keys // max(num_cols, 1), keys % max(num_cols,
                                                1), sums.view(-1).to(dtype)
