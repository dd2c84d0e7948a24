r"""Sparse products that PyTorch's own kernels refuse, or leave unordered."""
import torch
from torch import Tensor

from torch_geometric._lookup import gather
from torch_geometric._ops import has_kernel, indexed_product
from torch_geometric._precision import is_half
from torch_geometric._precision.autocast import is_autocast
from torch_geometric._torch import is_eager, standalone
from torch_geometric.edge_index import EdgeIndex
from torch_geometric.index import ptr2index
from torch_geometric.typing import SparseTensor
from torch_geometric.utils._scatter import scatter
from torch_geometric.utils.sparse import is_torch_sparse_tensor, to_edge_index


def needs_indexing(x: Tensor) -> bool:
    r"""Whether a product with :obj:`x` is in half precision, or has to be
    ordered.
    """
    return (is_half(x) or torch.are_deterministic_algorithms_enabled()
            or is_autocast(x))


def indexed_spmm(src: Tensor | SparseTensor, other: Tensor,
                 reduce: str) -> Tensor | None:
    r"""Returns :obj:`src @ other`, or :obj:`None` where PyTorch's will do."""
    if isinstance(src, EdgeIndex):
        return indexed_matmul(src, other, None, reduce, transpose=False)
    if not _is_eager_matrix(other):
        return None

    if isinstance(src, SparseTensor) and (needs_indexing(other) or has_kernel(
            'neighbor_sum', other)):
        row, col, weight = src.coo()
        # `torch_sparse` gives the features' type, and takes spare rows.
        if weight is not None and not (is_half(other)
                                       and weight.dtype == torch.float32):
            weight = weight.to(other.dtype)
        out = _product(row, col, weight, src.size(0), other, reduce)
        return None if out is None else out.to(other.dtype)

    if not is_torch_sparse_tensor(src) or not (
            needs_indexing(other) or _is_refused(src, other, reduce)):
        return None
    src = src.coalesce() if src.layout == torch.sparse_coo else src
    if src.layout == torch.sparse_csr and src.dim() == 2:  # With no copy.
        col, weight = src.col_indices().long(), src.values()
        row = ptr2index(src.crow_indices().long(), output_size=col.numel())
    else:
        (row, col), weight = to_edge_index(src)
    if weight.is_complex():  # Backward cannot conjugate a view of a matrix.
        weight = weight.clone()
    if src.size(1) != other.size(-2):
        raise RuntimeError(f"Cannot multiply a sparse matrix of "
                           f"{src.size(1)} columns with {other.size(-2)} rows")
    return _product(row, col, weight, src.size(0), other, reduce)


def indexed_matmul(src: EdgeIndex, other: Tensor, weight: Tensor | None,
                   reduce: str, transpose: bool) -> Tensor | None:
    r"""As :func:`indexed_spmm`, for :meth:`EdgeIndex.matmul`."""
    if not _is_eager_matrix(other) or not needs_indexing(other):
        return None
    dim, ends = int(transpose), src.as_tensor()
    return _product(ends[dim], ends[1 - dim], weight, src.get_sparse_size(dim),
                    other, reduce)


def _is_eager_matrix(x: Tensor) -> bool:
    return is_eager(x) and x.dim() >= 2


def _is_refused(src: Tensor, other: Tensor, reduce: str) -> bool:
    return (src.requires_grad or src.dtype != other.dtype or other.dim() > 2
            or (src.is_cuda and reduce in ('min', 'max')))


def _product(row: Tensor, col: Tensor, weight: Tensor | None, size: int,
             other: Tensor, reduce: str) -> Tensor | None:
    if weight is not None and weight.dim() != 1:
        return None
    x = other.movedim(-2, 0)
    weight = None if weight is None else weight.unsqueeze(1)

    out = indexed_product(row, col, weight, size, x.flatten(1), reduce)
    if out is None:
        messages = gather(x.flatten(1), 0, col)
        messages = messages if weight is None else messages * weight
        out = scatter(messages, row, 0, size, reduce)
    return standalone(out.view(size, *x.shape[1:]).movedim(0, -2))
