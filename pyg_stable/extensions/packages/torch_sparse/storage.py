"""The entries of a matrix, sorted by row and then by column."""
import warnings
from typing import Any

import torch
from torch import Tensor

from pyg_stable.extensions.operators import ops

# In a method, TorchScript cannot read `|` inside a tuple.
Entries = tuple[Tensor, Tensor, Tensor | None]
Sizes = tuple[int | None, int | None] | None

layouts = ['coo', 'csr', 'csc']


def get_layout(layout: str | None = None) -> str:
    if layout is None:
        warnings.warn("No 'layout' is given, so 'coo' is assumed",
                      stacklevel=3)
        return 'coo'
    if layout not in ['coo', 'csr', 'csc']:
        raise ValueError(
            f"'layout' must be 'coo', 'csr' or 'csc' (got '{layout}')")
    return layout


def pick(values: Tensor | None, index: Tensor) -> Tensor | None:
    if values is None:
        return None
    if not values.requires_grad:
        return values.index_select(0, index)
    return ops.spread(values, index, 0)


def pointer(counts: Tensor) -> Tensor:
    return torch.cat([counts.new_zeros([1]), counts.cumsum(0)])


def reduce_values(values: Tensor, index: Tensor, size: int,
                  reduce: str) -> Tensor:
    if reduce in ['min', 'max']:
        return ops.scatter_extreme(values, index, 0, size, reduce)[0]
    if reduce not in ['sum', 'add', 'mean']:
        raise ValueError("The reduction must be 'sum', 'add', 'mean', 'min' "
                         f"or 'max' (got '{reduce}')")
    return ops.scatter(values, index, 0, size, reduce)


def _index(name: str, index: Tensor | None, length: int,
           like: Tensor) -> Tensor | None:
    if index is None:
        return None
    if index.dtype not in [torch.int64, torch.int32]:
        raise TypeError(
            f"'{name}' must hold integers. Convert it with '.long()'")
    if index.dim() != 1 or index.size(
            0) != length or index.device != like.device:
        raise ValueError(f"'{name}' must be a vector of {length} entries, on "
                         f"the device of 'col' (got shape {index.shape})")
    return index.long().contiguous()


def _values(value: Tensor | None, col: Tensor) -> Tensor | None:
    if value is None:
        return None
    if value.dim() == 0 or value.size(0) != col.size(
            0) or value.device != col.device:
        raise ValueError(f"'value' needs {col.size(0)} rows, on the device of "
                         f"'col' (got shape {value.shape})")
    return value.contiguous()


def _extent(given: int | None, index: Tensor | None) -> int:
    if given is not None:
        return given
    if index is None:
        return 0
    return int(index.max()) + 1 if index.numel() > 0 else 0


class _Unscripted:
    """TorchScript does not look into a base class."""
    _tensors: Any
    _rebuilt: Any
    _sparse_sizes: Any

    def _held(self) -> list[Tensor]:
        return [x for x in self._tensors() if x is not None]

    def _mapped(self, function: Any) -> Any:
        tensors = [x if x is None else function(x) for x in self._tensors()]
        return self._rebuilt(tensors, self._sparse_sizes)

    def cuda(self) -> Any:
        return self._mapped(Tensor.cuda)

    def pin_memory(self) -> Any:
        return self._mapped(Tensor.pin_memory)

    def is_pinned(self) -> bool:
        return all(x.is_pinned() for x in self._held())

    def share_memory_(self) -> Any:
        self._mapped(Tensor.share_memory_)
        return self

    def is_shared(self) -> bool:
        return all(x.is_shared() for x in self._held())


class SparseStorage(_Unscripted):
    """Pickles name its fields, which are those of the real package."""
    def __init__(self, row: Tensor | None = None, rowptr: Tensor | None = None,
                 col: Tensor | None = None, value: Tensor | None = None,
                 sparse_sizes: Sizes = None, rowcount: Tensor | None = None,
                 colptr: Tensor | None = None, colcount: Tensor | None = None,
                 csr2csc: Tensor | None = None, csc2csr: Tensor | None = None,
                 is_sorted: bool = False, trust_data: bool = False) -> None:
        if col is None:
            raise ValueError("A sparse matrix needs 'col'")
        if row is None and rowptr is None:
            raise ValueError("A sparse matrix needs 'row' or 'rowptr'")
        rows: int | None = None if rowptr is None else rowptr.size(0) - 1
        cols: int | None = None
        if sparse_sizes is not None:
            rows = rows if sparse_sizes[0] is None else sparse_sizes[0]
            cols = sparse_sizes[1]
        m, n, count = _extent(rows, row), _extent(cols, col), col.numel()

        checked = _index('col', col, count, col)
        assert checked is not None
        self._col = checked
        self._row = _index('row', row, count, col)
        self._rowptr = _index('rowptr', rowptr, m + 1, col)
        self._value = _values(value, col)
        self._sparse_sizes = (m, n)
        self._rowcount = _index('rowcount', rowcount, m, col)
        self._colptr = _index('colptr', colptr, n + 1, col)
        self._colcount = _index('colcount', colcount, n, col)
        self._csr2csc = _index('csr2csc', csr2csc, count, col)
        self._csc2csr = _index('csc2csr', csc2csr, count, col)

        if not trust_data:
            self._col = ops.check_bounds(self._col, n, 'col')
            self._row = ops.check_bounds(self.row(), m, 'row')
        order = None if is_sorted else ops.sorting_order(
            self.row(), self._col, m, n)
        if order is not None:
            self._row = self.row().index_select(0, order)
            self._col = self._col.index_select(0, order)
            self._value = pick(self._value, order)
            self._csr2csc = None
            self._csc2csr = None

    @classmethod
    def empty(cls) -> 'SparseStorage':
        none = torch.zeros([0], dtype=torch.long)
        return SparseStorage(none, None, none, None, (0, 0), None, None, None,
                             None, None, True, True)

    def _tensors(self) -> list[Tensor | None]:
        return [
            self._row, self._rowptr, self._col, self._value, self._rowcount,
            self._colptr, self._colcount, self._csr2csc, self._csc2csr
        ]

    def _rebuilt(self, x: list[Tensor | None],
                 sizes: tuple[int, int]) -> 'SparseStorage':
        return SparseStorage(x[0], x[1], x[2], x[3], sizes, x[4], x[5], x[6],
                             x[7], x[8], True, True)

    def _of_entries(self, row: Tensor, col: Tensor, value: Tensor | None,
                    sizes: tuple[int, int]) -> 'SparseStorage':
        """For entries that are sorted, and in range."""
        return SparseStorage(row, None, col, value, sizes, None, None, None,
                             None, None, True, True)

    def has_row(self) -> bool:
        return self._row is not None

    def has_rowptr(self) -> bool:
        return self._rowptr is not None

    def has_value(self) -> bool:
        return self._value is not None

    def has_rowcount(self) -> bool:
        return self._rowcount is not None

    def has_colptr(self) -> bool:
        return self._colptr is not None

    def has_colcount(self) -> bool:
        return self._colcount is not None

    def has_csr2csc(self) -> bool:
        return self._csr2csc is not None

    def has_csc2csr(self) -> bool:
        return self._csc2csr is not None

    def col(self) -> Tensor:
        return self._col

    def value(self) -> Tensor | None:
        return self._value

    def row(self) -> Tensor:
        found, ptr = self._row, self._rowptr
        if found is None:
            assert ptr is not None
            found = ops.ptr_to_index(ptr, self._col.size(0))
            self._row = found
        return found

    def rowptr(self) -> Tensor:
        found = self._rowptr
        if found is None:
            found = pointer(ops.count(self.row(), self._sparse_sizes[0]))
            self._rowptr = found
        return found

    def rowcount(self) -> Tensor:
        found = self._rowcount
        if found is None:
            found = self.rowptr().diff()
            self._rowcount = found
        return found

    def colcount(self) -> Tensor:
        found = self._colcount
        if found is None:
            found = ops.count(self._col, self._sparse_sizes[1])
            self._colcount = found
        return found

    def colptr(self) -> Tensor:
        found = self._colptr
        if found is None:
            found = pointer(self.colcount())
            self._colptr = found
        return found

    def csr2csc(self) -> Tensor:
        found = self._csr2csc
        if found is None:
            found = ops.stable_order(self._col, self._sparse_sizes[1])
            self._csr2csc = found
        return found

    def csc2csr(self) -> Tensor:
        found = self._csc2csr
        if found is None:
            order = self.csr2csc()
            places = torch.arange(order.size(0), device=order.device)
            found = torch.empty_like(order).index_copy_(0, order, places)
            self._csc2csr = found
        return found

    def fill_cache_(self) -> 'SparseStorage':
        self._row, self._rowcount = self.row(), self.rowcount()
        self._colptr, self._csc2csr = self.colptr(), self.csc2csr()
        self._colcount = self.colcount()
        return self

    def clear_cache_(self) -> 'SparseStorage':
        self._rowcount = None
        self._colptr = None
        self._colcount = None
        self._csr2csc = None
        self._csc2csr = None
        return self

    def cached_keys(self) -> list[str]:
        names, keys = ['rowcount', 'colptr', 'colcount', 'csr2csc',
                       'csc2csr'], torch.jit.annotate(list[str], [])
        for i, cache in enumerate(self._tensors()[4:]):
            if cache is not None:
                keys.append(names[i])
        return keys

    def num_cached_keys(self) -> int:
        return len(self.cached_keys())

    def set_value_(self, value: Tensor | None,
                   layout: str | None = None) -> 'SparseStorage':
        value = _values(value, self._col)
        if value is not None and get_layout(layout) == 'csc':
            value = pick(value, self.csc2csr())
        self._value = value
        return self

    def set_value(self, value: Tensor | None,
                  layout: str | None = None) -> 'SparseStorage':
        return self.copy().set_value_(value, layout)

    def sparse_sizes(self) -> tuple[int, int]:
        return self._sparse_sizes

    def sparse_size(self, dim: int) -> int:
        return self._sparse_sizes[dim]

    def sparse_resize(self, sparse_sizes: tuple[int, int]) -> 'SparseStorage':
        row = ops.check_bounds(self.row(), sparse_sizes[0], 'row')
        col = ops.check_bounds(self._col, sparse_sizes[1], 'col')
        out = self._of_entries(row, col, self._value, sparse_sizes)
        out._csr2csc, out._csc2csr = self._csr2csc, self._csc2csr
        return out._cached_like(self)

    def _cached_like(self, other: 'SparseStorage') -> 'SparseStorage':
        """Works out the counts and pointers that the other one has."""
        if other.has_rowptr():
            self._rowptr = self.rowptr()
        if other.has_rowcount():
            self._rowcount = self.rowcount()
        if other.has_colptr():
            self._colptr = self.colptr()
        if other.has_colcount():
            self._colcount = self.colcount()
        return self

    def sparse_reshape(self, num_rows: int, num_cols: int) -> 'SparseStorage':
        m, n = self._sparse_sizes
        rows = m * n // num_cols if num_rows == -1 else num_rows
        cols = m * n // num_rows if num_cols == -1 else num_cols
        if rows <= 0 or cols <= 0 or rows * cols != m * n:
            raise ValueError(f"Cannot reshape {m} by {n} to {num_rows} by "
                             f"{num_cols}")
        place = self.row() * n + self._col
        return self._of_entries(place // cols, place % cols, self._value,
                                (rows, cols))

    def _is_first(self) -> Tensor:
        """Marks each entry that does not repeat the one before it."""
        row, col = self.row(), self._col
        is_first = torch.ones_like(col, dtype=torch.bool)
        is_first[1:] = (col[1:] != col[:-1]) | (row[1:] != row[:-1])
        return is_first

    def is_coalesced(self) -> bool:
        return bool(self._is_first().all())

    def coalesce(self, reduce: str = 'add') -> 'SparseStorage':
        is_first = self._is_first()
        if bool(is_first.all()):
            return self
        kept, value = ops.true_places(is_first), self._value
        if value is not None:
            value = reduce_values(value,
                                  is_first.cumsum(0) - 1, kept.size(0), reduce)
        return self._of_entries(self.row().index_select(0, kept),
                                self._col.index_select(0, kept), value,
                                self._sparse_sizes)

    def copy(self) -> 'SparseStorage':
        return self._rebuilt(self._tensors(), self._sparse_sizes)

    def clone(self) -> 'SparseStorage':
        tensors = self._tensors()
        for i, x in enumerate(tensors):
            if x is not None:
                tensors[i] = x.clone()
        return self._rebuilt(tensors, self._sparse_sizes)

    def to_device(self, device: torch.device,
                  non_blocking: bool = False) -> 'SparseStorage':
        if device == self._col.device:
            return self
        tensors = self._tensors()
        for i, x in enumerate(tensors):
            if x is not None:
                tensors[i] = x.to(device, non_blocking=non_blocking)
        return self._rebuilt(tensors, self._sparse_sizes)

    def device_as(self, tensor: Tensor,
                  non_blocking: bool = False) -> 'SparseStorage':
        return self.to_device(tensor.device, non_blocking)

    def type(self, dtype: torch.dtype,
             non_blocking: bool = False) -> 'SparseStorage':
        value = self._value
        if value is None or value.dtype == dtype:
            return self
        return self.set_value(value.to(dtype, non_blocking=non_blocking),
                              'coo')

    def type_as(self, tensor: Tensor,
                non_blocking: bool = False) -> 'SparseStorage':
        return self.type(tensor.dtype, non_blocking)
