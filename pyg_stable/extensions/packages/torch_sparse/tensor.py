"""The sparse matrix. Its methods here can be scripted."""

import torch
from torch import Tensor

from pyg_stable.extensions.operators import ops

from ._python import PythonMethods, also_an_attribute
from .storage import Entries, Sizes, SparseStorage, pick


class SparseTensor(PythonMethods):
    """A matrix in CSR and COO form at once, which may repeat an entry. With no
    values, each entry is one.
    """
    def __init__(self, row: Tensor | None = None, rowptr: Tensor | None = None,
                 col: Tensor | None = None, value: Tensor | None = None,
                 sparse_sizes: Sizes = None, is_sorted: bool = False,
                 trust_data: bool = False) -> None:
        self.storage = SparseStorage(row, rowptr, col, value, sparse_sizes,
                                     None, None, None, None, None, is_sorted,
                                     trust_data)

    @classmethod
    def from_storage(cls, storage: SparseStorage) -> 'SparseTensor':
        if not torch.jit.is_scripting():
            return SparseTensor._holding(storage)
        out = SparseTensor(storage._row, storage._rowptr, storage._col, None,
                           storage._sparse_sizes, True, True)
        out.storage = storage.copy()
        return out

    @classmethod
    def from_edge_index(cls, edge_index: Tensor,
                        edge_attr: Tensor | None = None,
                        sparse_sizes: Sizes = None, is_sorted: bool = False,
                        trust_data: bool = False) -> 'SparseTensor':
        return SparseTensor(edge_index[0], None, edge_index[1], edge_attr,
                            sparse_sizes, is_sorted, trust_data)

    @classmethod
    def from_dense(cls, mat: Tensor, has_value: bool = True) -> 'SparseTensor':
        is_used = mat != 0 if mat.dim() == 2 else (mat != 0).flatten(2).any(2)
        row, col = is_used.nonzero().unbind(1)
        return SparseTensor(row, None, col, mat[row,
                                                col] if has_value else None,
                            (mat.size(0), mat.size(1)), True, True)

    @classmethod
    def from_torch_sparse_coo_tensor(cls, mat: Tensor,
                                     has_value: bool = True) -> 'SparseTensor':
        mat = mat.coalesce()
        return SparseTensor(mat.indices()[0], None,
                            mat.indices()[1],
                            mat.values() if has_value else None,
                            (mat.size(0), mat.size(1)), True, True)

    @classmethod
    def from_torch_sparse_csr_tensor(cls, mat: Tensor,
                                     has_value: bool = True) -> 'SparseTensor':
        return SparseTensor(None, mat.crow_indices(), mat.col_indices(),
                            mat.values() if has_value else None,
                            (mat.size(0), mat.size(1)), False, True)

    @classmethod
    def eye(cls, M: int, N: int | None = None, has_value: bool = True,
            dtype: torch.dtype | None = None,
            device: torch.device | None = None,
            fill_cache: bool = False) -> 'SparseTensor':
        cols = M if N is None else N
        index = torch.arange(min(M, cols), device=device)
        out = SparseTensor(index, None, index, None, (M, cols), True, True)
        out.storage._rowptr = out.storage.rowptr()
        out = out.fill_value_(1.0, dtype) if has_value else out
        return out.fill_cache_() if fill_cache else out

    def _of_entries(self, row: Tensor, col: Tensor, value: Tensor | None,
                    sizes: tuple[int, int]) -> 'SparseTensor':
        return SparseTensor(row, None, col, value, sizes, True, True)

    def copy(self) -> 'SparseTensor':
        return self.from_storage(self.storage)

    def clone(self) -> 'SparseTensor':
        return self.from_storage(self.storage.clone())

    def type(self, dtype: torch.dtype,
             non_blocking: bool = False) -> 'SparseTensor':
        if not self.has_value() or dtype == self.dtype():
            return self
        return self.from_storage(self.storage.type(dtype, non_blocking))

    def type_as(self, tensor: Tensor,
                non_blocking: bool = False) -> 'SparseTensor':
        return self.type(tensor.dtype, non_blocking)

    def to_device(self, device: torch.device,
                  non_blocking: bool = False) -> 'SparseTensor':
        if device == self.storage._col.device:
            return self
        return self.from_storage(self.storage.to_device(device, non_blocking))

    def device_as(self, tensor: Tensor,
                  non_blocking: bool = False) -> 'SparseTensor':
        return self.to_device(tensor.device, non_blocking)

    def cpu(self) -> 'SparseTensor':
        return self.to_device(torch.device('cpu'), False)

    def coo(self) -> Entries:
        return self.storage.row(), self.storage._col, self.storage._value

    def csr(self) -> Entries:
        return self.storage.rowptr(), self.storage._col, self.storage._value

    def csc(self) -> Entries:
        order = self.storage.csr2csc()
        return self.storage.colptr(), self.storage.row().index_select(
            0, order), pick(self.storage._value, order)

    def has_value(self) -> bool:
        return self.storage.has_value()

    def set_value_(self, value: Tensor | None,
                   layout: str | None = None) -> 'SparseTensor':
        self.storage.set_value_(value, layout)
        return self

    def set_value(self, value: Tensor | None,
                  layout: str | None = None) -> 'SparseTensor':
        return self.copy().set_value_(value, layout)

    def sparse_sizes(self) -> tuple[int, int]:
        return self.storage.sparse_sizes()

    def sparse_size(self, dim: int) -> int:
        return self.storage.sparse_size(dim)

    def sparse_resize(self, sparse_sizes: tuple[int, int]) -> 'SparseTensor':
        return self.from_storage(self.storage.sparse_resize(sparse_sizes))

    def sparse_reshape(self, num_rows: int, num_cols: int) -> 'SparseTensor':
        return self.from_storage(
            self.storage.sparse_reshape(num_rows, num_cols))

    def is_coalesced(self) -> bool:
        return self.storage.is_coalesced()

    def coalesce(self, reduce: str = 'sum') -> 'SparseTensor':
        return self.from_storage(self.storage.coalesce(reduce))

    def fill_cache_(self) -> 'SparseTensor':
        self.storage.fill_cache_()
        return self

    def clear_cache_(self) -> 'SparseTensor':
        self.storage.clear_cache_()
        return self

    def fill_value_(self, fill_value: float,
                    dtype: torch.dtype | None = None) -> 'SparseTensor':
        value = torch.full([self.nnz()], fill_value, dtype=dtype,
                           device=self.storage._col.device)
        return self.set_value_(value, 'coo')

    def fill_value(self, fill_value: float,
                   dtype: torch.dtype | None = None) -> 'SparseTensor':
        return self.copy().fill_value_(fill_value, dtype)

    def _value_or_ones(self, dtype: torch.dtype | None = None) -> Tensor:
        value = self.storage._value
        if value is None:
            return torch.ones([self.nnz()], dtype=dtype,
                              device=self.storage._col.device)
        return value

    def sizes(self) -> list[int]:
        value, sizes = self.storage._value, list(self.sparse_sizes())
        return sizes if value is None else sizes + list(value.shape[1:])

    def size(self, dim: int | None = None) -> int:
        if not torch.jit.is_scripting():
            if dim is None:  # As a tensor.
                return self.shape
        assert dim is not None
        return self.sizes()[dim]

    def dim(self) -> int:
        return len(self.sizes())

    def nnz(self) -> int:
        return self.storage._col.size(0)

    def numel(self) -> int:
        value = self.storage._value
        return self.nnz() if value is None else value.numel()

    def density(self) -> float:
        return self.nnz() / max(self.sparse_size(0) * self.sparse_size(1), 1)

    def sparsity(self) -> float:
        return 1.0 - self.density()

    def avg_row_length(self) -> float:
        return self.nnz() / self.sparse_size(0)

    def avg_col_length(self) -> float:
        return self.nnz() / self.sparse_size(1)

    def _distances(self) -> Tensor:
        return (self.storage.row() - self.storage._col).abs()

    def bandwidth(self) -> int:
        return int(self._distances().max()) if self.nnz() > 0 else 0

    def avg_bandwidth(self) -> float:
        return int(self._distances().sum()) / max(self.nnz(), 1)

    def bandwidth_proportion(self, bandwidth: int) -> float:
        return int((self._distances() <= bandwidth).sum()) / self.nnz()

    def is_quadratic(self) -> bool:
        return self.sparse_size(0) == self.sparse_size(1)

    def _has(self, other: Entries) -> bool:
        ptr, index, value = other
        return (self.storage.rowptr().equal(ptr)
                and self.storage._col.equal(index)
                and (value is None or self._value_or_ones(None).equal(value)))

    def is_symmetric(self) -> bool:
        return self.is_quadratic() and self._has(self.csc())

    def to_symmetric(self, reduce: str = 'sum') -> 'SparseTensor':
        """Reduces each entry with its mirror image, and a loop with itself."""
        row, col, value = self.coo()
        size = max(self.sparse_size(0), self.sparse_size(1))
        # Two sorted lists need only be merged.
        order = self.storage.csr2csc()
        if value is not None:
            value = torch.cat([value, ops.spread(value, order, 0)])
        both = SparseTensor(torch.cat([row, col.index_select(0, order)]), None,
                            torch.cat([col, row.index_select(0, order)]),
                            value, (size, size), False, True)
        return both.coalesce(reduce)

    def detach_(self) -> 'SparseTensor':
        value = self.storage._value
        return self.set_value_(None if value is None else value.detach_(),
                               'coo')

    def detach(self) -> 'SparseTensor':
        value = self.storage._value
        return self.set_value(None if value is None else value.detach(), 'coo')

    @also_an_attribute
    def requires_grad(self) -> bool:
        value = self.storage._value
        return value is not None and value.requires_grad

    def requires_grad_(self, requires_grad: bool = True,
                       dtype: torch.dtype | None = None) -> 'SparseTensor':
        if requires_grad or self.has_value():
            self.storage._value = self._value_or_ones(dtype).requires_grad_(
                requires_grad)
        return self

    @also_an_attribute
    def device(self) -> torch.device:
        return self.storage._col.device

    @also_an_attribute
    def is_cuda(self) -> bool:
        return self.storage._col.is_cuda

    @also_an_attribute
    def dtype(self) -> torch.dtype:
        value = self.storage._value
        return torch.float32 if value is None else value.dtype

    def is_floating_point(self) -> bool:
        value = self.storage._value
        return value is None or value.is_floating_point()

    def to_dense(self, dtype: torch.dtype | None = None) -> Tensor:
        """Of a repeated entry, the last one stands."""
        is_last = self.storage._is_first().roll(-1)
        row, col, value = self.storage.row()[is_last], self.storage._col[
            is_last], self._value_or_ones(dtype)[is_last]
        out = value.new_zeros(self.sizes())
        out[row, col] = value
        return out

    def to_torch_sparse_coo_tensor(self,
                                   dtype: torch.dtype | None = None) -> Tensor:
        index = torch.stack([self.storage.row(), self.storage._col])
        return torch.sparse_coo_tensor(index, self._value_or_ones(dtype),
                                       self.sizes())

    def to_torch_sparse_csr_tensor(self,
                                   dtype: torch.dtype | None = None) -> Tensor:
        value = self._value_or_ones(dtype)
        return torch.sparse_csr_tensor(self.storage.rowptr(),
                                       self.storage._col, value, self.sizes(),
                                       device=value.device)

    def to_torch_sparse_csc_tensor(self,
                                   dtype: torch.dtype | None = None) -> Tensor:
        ptr, row, value = self.csc()
        return torch.sparse_csc_tensor(
            ptr, row,
            self._value_or_ones(dtype) if value is None else value,
            self.sizes(), device=row.device)

    # These come last, since they hide the built-in types of their names.

    def bfloat16(self) -> 'SparseTensor':
        return self.type(torch.bfloat16, False)

    def bool(self) -> 'SparseTensor':
        return self.type(torch.bool, False)

    def byte(self) -> 'SparseTensor':
        return self.type(torch.uint8, False)

    def char(self) -> 'SparseTensor':
        return self.type(torch.int8, False)

    def double(self) -> 'SparseTensor':
        return self.type(torch.float64, False)

    def float(self) -> 'SparseTensor':
        return self.type(torch.float32, False)

    def half(self) -> 'SparseTensor':
        return self.type(torch.float16, False)

    def int(self) -> 'SparseTensor':
        return self.type(torch.int32, False)

    def long(self) -> 'SparseTensor':
        return self.type(torch.int64, False)

    def short(self) -> 'SparseTensor':
        return self.type(torch.int16, False)
