"""Parts of a matrix, its transpose, and its diagonals."""
import torch
from torch import Tensor

from pyg_stable.extensions.operators import ops

from .storage import SparseStorage, get_layout, pick, pointer
from .tensor import SparseTensor


def t(src: SparseTensor) -> SparseTensor:
    old, order = src.storage, src.storage.csr2csc()
    return src.from_storage(
        SparseStorage(old._col.index_select(0, order), old._colptr,
                      old.row().index_select(0,
                                             order), pick(old._value, order),
                      (src.sparse_size(1), src.sparse_size(0)), old._colcount,
                      old._rowptr, old._rowcount, old._csc2csr, order, True,
                      True))


def _entries(src: SparseTensor, index: Tensor) -> SparseTensor:
    row, col, value = src.coo()
    return src._of_entries(row.index_select(0, index),
                           col.index_select(0, index), pick(value, index),
                           src.sparse_sizes())


def _dimension(src: SparseTensor, dim: int) -> int:
    if dim < -src.dim() or dim >= src.dim():
        raise IndexError(
            f"'dim' is {dim}, but the matrix has {src.dim()} dimensions")
    return dim % src.dim()


def narrow(src: SparseTensor, dim: int, start: int,
           length: int) -> SparseTensor:
    dim = _dimension(src, dim)
    start += src.size(dim) if start < 0 else 0
    if start < 0 or length < 0 or start + length > src.size(dim):
        raise IndexError(
            f'Cannot take {length} of {src.size(dim)} from {start} on')
    if dim > 1:
        return src.set_value(
            src._value_or_ones().narrow(dim - 1, start, length), 'coo')
    if dim == 0:
        ptr, col, value = src.csr()
        first, end = int(ptr[start]), int(ptr[start + length])
        return SparseTensor(None, ptr[start:start + length + 1] - first,
                            col[first:end],
                            None if value is None else value[first:end],
                            (length, src.sparse_size(1)), True, True)
    col = src.storage._col
    row, col, value = _entries(
        src, ops.true_places((col >= start) & (col < start + length))).coo()
    return src._of_entries(row, col - start, value,
                           (src.sparse_size(0), length))


def __narrow_diag__(src: SparseTensor, start: tuple[int, int],
                    length: tuple[int, int]) -> SparseTensor:
    """Takes one block out of a block-diagonal matrix."""
    ptr, col, value = narrow(src, 0, start[0], length[0]).csr()
    return SparseTensor(None, ptr, col - start[1], value, length, True, True)


def select(src: SparseTensor, dim: int, idx: int) -> SparseTensor:
    return narrow(src, dim, idx, 1)


def _rows(src: SparseTensor, idx: Tensor) -> SparseTensor:
    ptr, col, value = src.csr()
    counts = src.storage.rowcount().index_select(0, idx)
    new_ptr = pointer(counts)
    row = torch.repeat_interleave(counts)
    entries = (ptr.index_select(0, idx) - new_ptr[:-1]).index_select(0, row)
    entries += torch.arange(row.size(0), device=row.device)
    return SparseTensor(row, new_ptr, col.index_select(0, entries),
                        pick(value, entries),
                        (idx.size(0), src.sparse_size(1)), True, True)


def _columns(src: SparseTensor, idx: Tensor) -> SparseTensor:
    sizes, names = (src.sparse_size(0),
                    idx.size(0)), torch.arange(idx.size(0), device=idx.device)
    new_name = idx.new_full([src.sparse_size(1)],
                            -1).index_copy_(0, idx, names)
    if not new_name.index_select(0, idx).equal(names):  # A column is repeated.
        return t(_rows(t(src), idx))
    row, col, value = src.coo()
    col = new_name.index_select(0, col)
    kept = ops.true_places(col >= 0)
    return SparseTensor(row.index_select(0, kept), None,
                        col.index_select(0, kept), pick(value, kept), sizes,
                        False, True)


def index_select(src: SparseTensor, dim: int, idx: Tensor) -> SparseTensor:
    dim = _dimension(src, dim)
    if idx.dim() != 1:
        raise ValueError(f'An index must be a vector (got shape {idx.shape})')
    idx = idx.to(src.storage._col.device).long()
    idx = ops.from_the_start(idx, src.size(dim))
    if dim > 1:
        return src.set_value(src._value_or_ones().index_select(dim - 1, idx),
                             'coo')
    return _rows(src, idx) if dim == 0 else _columns(src, idx)


def _places(mask: Tensor, length: int) -> Tensor:
    if mask.dim() != 1 or mask.size(0) != length:
        raise IndexError(
            f'A mask needs {length} entries (got shape {mask.shape})')
    return ops.true_places(mask)


def masked_select(src: SparseTensor, dim: int, mask: Tensor) -> SparseTensor:
    return index_select(src, dim, _places(mask, src.size(dim)))


def index_select_nnz(src: SparseTensor, idx: Tensor,
                     layout: str | None = None) -> SparseTensor:
    idx = idx + src.nnz() * (idx < 0)
    idx = src.storage.csr2csc()[idx] if get_layout(layout) == 'csc' else idx
    return _entries(src, idx.sort()[0])


def masked_select_nnz(src: SparseTensor, mask: Tensor,
                      layout: str | None = None) -> SparseTensor:
    places = _places(mask, src.nnz())
    if get_layout(layout) == 'csc':
        return index_select_nnz(src, places, 'csc')
    return _entries(src, places)


def permute(src: SparseTensor, perm: Tensor) -> SparseTensor:
    if not src.is_quadratic():
        raise ValueError('Only a square matrix can be permuted')
    return index_select(index_select(src, 0, perm), 1, perm)


def remove_diag(src: SparseTensor, k: int = 0) -> SparseTensor:
    out = _entries(src,
                   ops.true_places(src.storage.row() + k != src.storage._col))
    if src.storage.has_rowcount():
        out.storage._rowcount = out.storage.rowcount()
    if src.storage.has_colcount():
        out.storage._colcount = out.storage.colcount()
    return out


def _diagonal_length(src: SparseTensor, k: int) -> int:
    return max(
        min(src.sparse_size(0) + min(k, 0),
            src.sparse_size(1) - max(k, 0)), 0)


def set_diag(src: SparseTensor, values: Tensor | None = None,
             k: int = 0) -> SparseTensor:
    """A matrix that has no values gets none, so its diagonal is one."""
    row, col, value = remove_diag(src, k).coo()
    length = _diagonal_length(src, k)
    diagonal = torch.arange(length, device=row.device) + max(-k, 0)
    # Where each entry of the result stands among the old ones and the new.
    is_old = torch.ops.torch_sparse.non_diag_mask(row, col, src.sparse_size(0),
                                                  src.sparse_size(1), k)
    passed = is_old.cumsum(0)
    order = torch.where(
        is_old, passed - 1,
        torch.arange(is_old.size(0), device=row.device) - passed + row.size(0))
    if value is not None:
        new = value.new_ones([length] + list(value.shape[1:]))
        if values is not None:
            new = values.to(value.dtype).expand_as(new)
        value = pick(torch.cat([value, new]), order)
    return src._of_entries(
        torch.cat([row, diagonal]).index_select(0, order),
        torch.cat([col, diagonal + k]).index_select(0, order), value,
        src.sparse_sizes())


def fill_diag(src: SparseTensor, fill_value: float,
              k: int = 0) -> SparseTensor:
    value = src.storage._value
    return set_diag(src,
                    None if value is None else value.new_full([1], fill_value),
                    k)


def get_diag(src: SparseTensor) -> Tensor:
    loops = _entries(src,
                     ops.true_places(src.storage.row() == src.storage._col))
    is_last, value = loops.storage._is_first().roll(-1), loops._value_or_ones()
    out = value.new_zeros([_diagonal_length(src, 0)] + list(value.shape[1:]))
    return out.index_copy(0, loops.storage._col[is_last], value[is_last])
