r"""Picks rows and edges, with a backward that is wide and can be ordered."""
from typing import Any

import torch
from torch import Tensor

from torch_geometric._lookup import KERNELS, gather
from torch_geometric._ops.dispatch import heuristics
from torch_geometric._ops.segment.padding import keep_rows
from torch_geometric._ops.segment.reduce import gather_rows, sum_rows
from torch_geometric._ops.segment.rows import from_rows, select_rows, to_rows
from torch_geometric._ops.segment.scatter import on_used_groups, sum_in_blocks
from torch_geometric._ops.sparse.index import (
    ScatterIndex,
    scatter_index,
    unwrap,
)
from torch_geometric._torch import as_array, is_eager
from torch_geometric.index import Index

_MIN_EDGES = 1024  # For fewer, NumPy's calls cost more than they save.


def keep_edges(edge_index: Tensor, mask: Tensor) -> Tensor:
    r"""Returns :obj:`edge_index[:, mask]`, several times faster on the CPU."""
    if not torch.jit.is_scripting():
        if (is_eager(edge_index) and edge_index.is_cpu
                and edge_index.dim() == 2 and mask.numel() >= _MIN_EDGES
                and edge_index.dtype in heuristics.INDEX_DTYPES):
            keep = as_array(mask)
            if keep.all():
                return edge_index.clone(memory_format=torch.contiguous_format)
            kept = as_array(edge_index).compress(keep, axis=1)
            return torch.from_numpy(kept).clone()  # So that it can be resized.
    return edge_index[:, mask]


def _needs_own_backward(src: Tensor) -> bool:
    return (isinstance(src, Tensor) and src.requires_grad
            and (src.element_size() < 4
                 or torch.are_deterministic_algorithms_enabled())
            and torch.is_grad_enabled())


def _gather(src: Tensor, dim: int, index: Tensor) -> Tensor | None:
    if not _needs_own_backward(src):
        return _gather_on_core(src, dim, index)
    is_ordered = heuristics.is_ordered(src, index)
    if heuristics.is_eager_lookup(src, index):
        return _Gather.apply(src, dim, unwrap(index), is_ordered)
    if is_ordered:  # It is being compiled.
        groups = scatter_index(index, src.size(dim))
        rows = gather_rows(groups, src.movedim(dim, 0))
        return rows.movedim(0, dim).contiguous()
    return None


def _gather_on_core(src: Tensor, dim: int, index: Tensor) -> Tensor | None:
    if (type(src) is Tensor and not torch.compiler.is_compiling()
            and src.requires_grad and heuristics.is_eager_lookup(src, index)
            and src.is_cpu and src.dim() == 2 and dim in (0, -2)
            and heuristics.pays_for_rows_on_core(src, index.size(0))):
        return gather_rows(ScatterIndex(unwrap(index), src.size(0)), src)
    return None


def _take(src: Tensor, key: Tensor) -> Tensor | None:
    if not is_eager(src) or type(key) not in (Tensor, Index):
        return None
    is_special = _needs_own_backward(src)
    if is_special and key.dtype == torch.bool and key.shape == src.shape[:1]:
        if not src.is_cpu:  # No two share a row, so backward needs no CSR.
            return keep_rows(src, key.to(src.device))
        key = key.nonzero().view(-1)
    # On the CPU this is faster, and its backward repeats on several threads.
    if ((is_special or src.is_cpu) and src.dim() > 0
            and heuristics.is_lookup(src, key)):
        try:
            return gather(src, 0, unwrap(key))
        except (IndexError, RuntimeError):
            if not src.is_cpu:
                raise
    return None  # Plain indexing allows negative keys, and words the error.


class _Gather(torch.autograd.Function):
    r"""As :obj:`gather_rows`, but its backward also knows the cheaper ways for
    few rows, and for half precision without the flag.
    """
    @staticmethod
    def forward(ctx: Any, src: Tensor, dim: int, index: Tensor,
                is_ordered: bool) -> Tensor:
        ctx.save_for_backward(index)
        ctx.dim, ctx.size, ctx.is_ordered = dim, src.size(dim), is_ordered
        ctx.csr = None
        if is_ordered and not index.is_cpu:  # Backward then need not wait.
            ctx.csr = ScatterIndex(index, ctx.size).csr
        if dim == 0:
            return select_rows(src, index)
        return src.index_select(dim, index)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None, None]:
        def add_up(index: Tensor, size: int) -> Tensor:
            if ctx.is_ordered:
                sums = sum_rows(ScatterIndex(index, size, csr=ctx.csr),
                                to_rows(grad, ctx.dim))
            elif heuristics.is_too_large_to_widen(grad):
                sums = sum_in_blocks(grad, ctx.dim, index, size)
            else:
                rows = to_rows(grad, ctx.dim)
                sums = rows.new_zeros(size, rows.size(1))
                sums = sums.index_add(0, index, rows)
            return from_rows(sums, grad, ctx.dim)

        index, = ctx.saved_tensors
        if (is_eager(grad) and heuristics.has_few_rows(grad, index, ctx.size)
                and not heuristics.is_plain_sum(grad, ctx.dim)):
            out = on_used_groups(add_up, index, ctx.dim, ctx.size)
        else:
            out = add_up(index, ctx.size)
        return out, None, None, None


KERNELS.gather, KERNELS.take = _gather, _take
