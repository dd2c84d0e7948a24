r"""Sparse matrices: their products by index, and their learned values."""
from typing import Any

import torch
from torch import Tensor

from torch_geometric._ops.dispatch import heuristics
from torch_geometric._ops.message.graph import Edges
from torch_geometric._ops.sparse.csr import check_range
from torch_geometric._ops.sparse.runs import quiet_csr
from torch_geometric._precision import widen
from torch_geometric._torch import is_eager, reduce_with_winners
from torch_geometric.index import index2ptr, ptr2index

_BLOCK = 2**15  # Backward works on this many values, which stay in the cache.


def indexed_product(row: Tensor, col: Tensor, weight: Tensor | None, size: int,
                    x: Tensor, reduce: str) -> Tensor | None:
    r"""Reduces :obj:`x[col] * weight` by :obj:`row`, from :obj:`[N, C]` and
    :obj:`[E, 1]`. Returns :obj:`None` where the messages are to be built.
    """
    if (not x.is_floating_point() or row.numel() * x.numel() == 0
            or not heuristics.pays_for_rows(x, row.numel(), size)):
        return None
    if reduce in heuristics.SUMS and heuristics.why_no_kernel(row, x) is None:
        ends = (col, x.size(0), row, size, reduce == 'mean')
        if x.is_cpu and heuristics.skips_csr(row.view(1, -1), x.size(1)):
            return Edges.unsorted(*ends).aggregate(x, weight)
        edges = Edges.between(*ends)
        return edges.aggregate(x.unsqueeze(1), weight).squeeze(1)
    if (reduce in heuristics.EXTREMES and x.is_cpu
            and (weight is None or
                 (weight.is_floating_point() and not weight.requires_grad))
            and bool((row[:-1] <= row[1:]).all())):
        return _sparse_extreme(x, row, col, weight, size, reduce)
    return None


def _sparse_extreme(x: Tensor, row: Tensor, col: Tensor, weight: Tensor | None,
                    size: int, reduce: str) -> Tensor:
    r"""Reduces :obj:`x[col] * weight` by :obj:`row`, which is sorted."""
    check_range(row, size)
    check_range(col, x.size(0))
    weight = x.new_ones(col.numel()) if weight is None else weight.reshape(-1)
    dtype = torch.promote_types(x.dtype, weight.dtype)
    out = _Extreme.apply(widen(x.to(dtype)), index2ptr(row, size),
                         col.contiguous(), widen(weight.to(dtype)),
                         heuristics.EXTREMES[reduce])
    return out.to(dtype)


class _Extreme(torch.autograd.Function):
    r"""PyTorch's kernel on the CPU is ordered and builds no messages. Its
    backward has no second derivative, so this has its own.
    """
    @staticmethod
    def forward(ctx: Any, x: Tensor, ptr: Tensor, col: Tensor, weight: Tensor,
                reduce: str) -> Tensor:
        matrix = quiet_csr(ptr, col, weight, x.size(0))
        x = x.detach().requires_grad_(ctx.needs_input_grad[0])
        out, winners = reduce_with_winners(matrix, x, reduce)
        ctx.save_for_backward(winners, col, weight)
        ctx.shape = x.shape
        return out.detach()

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        winners, col, weight = ctx.saved_tensors
        size, width = ctx.shape
        sums = grad.new_zeros(size * width)
        columns = torch.arange(width, device=col.device)
        step = max(_BLOCK // width, 1)
        for entries, part in zip(winners.split(step), grad.split(step),
                                 strict=True):
            # An empty row names the entry past the last, and passes on zero.
            is_empty = entries[:, :1] == col.numel()
            entries = entries.clamp(max=col.numel() - 1).view(-1)
            sources = col.index_select(0, entries).view(part.shape)
            shares = weight.index_select(0, entries).view(part.shape) * part
            sums.scatter_add_(0,
                              columns.add(sources, alpha=width).view(-1),
                              shares.masked_fill_(is_empty, 0).reshape(-1))
        return sums.view(size, width), None, None, None, None


def csr_tensor(crow_indices: Tensor, col_indices: Tensor, values: Tensor,
               size: list[int], device: torch.device) -> Tensor:
    r"""As :func:`torch.sparse_csr_tensor`, whose backward makes the matrix
    dense, and on CUDA raises while deterministic algorithms are on.
    """
    if not torch.jit.is_scripting():
        if values.requires_grad and is_eager(values):
            return _Matrix.apply(values.to(device), crow_indices.to(device),
                                 col_indices.to(device), size)
    return torch.sparse_csr_tensor(crow_indices, col_indices, values, size,
                                   device=device)


class _Matrix(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, values: Tensor, ptr: Tensor, col: Tensor,
                size: list[int]) -> Tensor:
        ctx.save_for_backward(ptr, col)
        return torch.sparse_csr_tensor(ptr, col, values.detach(), size,
                                       device=values.device)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None, None]:
        ptr, col = ctx.saved_tensors
        if (grad.layout == torch.sparse_csr and grad.crow_indices().equal(ptr)
                and grad.col_indices().equal(col)):
            return grad.values(), None, None, None
        return grad.to_dense()[ptr2index(ptr), col], None, None, None
