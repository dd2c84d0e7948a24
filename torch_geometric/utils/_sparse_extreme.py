r"""The maximum or minimum over the rows of a sparse matrix, on the CPU.

PyTorch's kernel is ordered and builds no messages. Its backward has no second
derivative, so this has its own.
"""
from typing import Any

import torch
from torch import Tensor

from torch_geometric._half import widen
from torch_geometric._ordered.plan import check_range
from torch_geometric._ordered.products import quiet_csr
from torch_geometric.index import index2ptr

_REDUCTIONS = ('min', 'max', 'amin', 'amax')
_BLOCK = 2**15  # Backward works on this many values, which stay in the cache.


def has_extreme_kernel(x: Tensor, row: Tensor, weight: Tensor | None,
                       reduce: str) -> bool:
    return (reduce in _REDUCTIONS and x.is_cpu and x.is_floating_point()
            and (weight is None or
                 (weight.is_floating_point() and not weight.requires_grad))
            and row.numel() * x.numel() > 0 and bool(
                (row[:-1] <= row[1:]).all()))


def sparse_extreme(x: Tensor, row: Tensor, col: Tensor, weight: Tensor | None,
                   size: int, reduce: str) -> Tensor:
    r"""Reduces :obj:`x[col] * weight` by :obj:`row`, which is sorted."""
    check_range(row, size)
    check_range(col, x.size(0))
    weight = x.new_ones(col.numel()) if weight is None else weight.reshape(-1)
    dtype = torch.promote_types(x.dtype, weight.dtype)
    out = _Extreme.apply(widen(x.to(dtype)), index2ptr(row, size),
                         col.contiguous(), widen(weight.to(dtype)),
                         f'a{reduce[-3:]}')
    return out.to(dtype)


class _Extreme(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, ptr: Tensor, col: Tensor, weight: Tensor,
                reduce: str) -> Tensor:
        matrix = quiet_csr(ptr, col, weight, x.size(0))
        # The kernel notes the winning entries only if it expects a backward.
        x = x.detach().requires_grad_(ctx.needs_input_grad[0])
        with torch.enable_grad():
            out, winners = torch.ops.aten._sparse_mm_reduce_impl(
                matrix, x, reduce)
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
