"""The functions on a matrix that is given as an index and its values."""
from typing import Any

import torch
from torch import Tensor

from pyg_stable.extensions.operators import ops

from . import _matmul
from ._select import t  # noqa: F401
from .tensor import SparseTensor


def _as_pair(matrix: SparseTensor) -> tuple[Tensor, Tensor | None]:
    row, col, value = matrix.coo()
    return torch.stack([row, col]), value


def coalesce(index: Tensor, value: Tensor | None, m: int, n: int,
             op: str = 'add') -> tuple[Tensor, Tensor | None]:
    return _as_pair(
        SparseTensor(index[0], None, index[1], value, (m, n)).coalesce(op))


def transpose(index: Tensor, value: Tensor | None, m: int, n: int,
              coalesced: bool = True) -> tuple[Tensor, Tensor | None]:
    flipped = torch.stack([index[1], index[0]])
    if coalesced:
        return coalesce(flipped, value, n, m)
    return flipped, value


def eye(m: int, dtype: torch.dtype | None = None,
        device: torch.device | None = None) -> tuple[Tensor, Tensor]:
    return torch.arange(m,
                        device=device).repeat(2,
                                              1), torch.ones([m], dtype=dtype,
                                                             device=device)


def spadd(indexA: Tensor, valueA: Tensor, indexB: Tensor, valueB: Tensor,
          m: int, n: int) -> tuple[Tensor, Tensor | None]:
    return coalesce(torch.cat([indexA, indexB], 1), torch.cat([valueA,
                                                               valueB]), m, n)


def spmm(index: Tensor, value: Tensor, m: int, n: int,
         matrix: Tensor) -> Tensor:
    x = matrix.unsqueeze(1) if matrix.dim() == 1 else matrix
    if x.size(-2) != n:
        raise ValueError(f'Cannot multiply {n} columns with {x.size(-2)} rows')
    return ops.product(index[0], index[1], value, m,
                       x.to(torch.promote_types(x.dtype, value.dtype)), 'sum')


def spspmm(indexA: Tensor, valueA: Tensor | None, indexB: Tensor,
           valueB: Tensor | None, m: int, k: int, n: int,
           coalesced: bool = False) -> tuple[Tensor, Tensor | None]:
    return _as_pair(
        _matmul.spspmm(
            SparseTensor(indexA[0], None, indexA[1], valueA, (m, k)),
            SparseTensor(indexB[0], None, indexB[1], valueB, (k, n))))


def to_torch_sparse(index: Tensor, value: Tensor, m: int, n: int) -> Tensor:
    return torch.sparse_coo_tensor(index, value, [m, n])


def from_torch_sparse(A: Tensor) -> tuple[Tensor, Tensor]:
    return A.coalesce().indices(), A.coalesce().values()


def to_scipy(index: Tensor, value: Tensor, m: int, n: int) -> Any:
    from scipy.sparse import coo_matrix

    return coo_matrix(
        (value.numpy(force=True), tuple(index.numpy(force=True))), (m, n))


def from_scipy(A: Any) -> tuple[Tensor, Tensor]:
    coo = A.tocoo()
    ends = [torch.tensor(x, dtype=torch.long) for x in (coo.row, coo.col)]
    return torch.stack(ends), torch.tensor(coo.data)
