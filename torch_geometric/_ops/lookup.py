r"""Picks rows and edges, with a backward that is wide and can be ordered."""
from typing import Any

import torch
from torch import Tensor

from torch_geometric._ops import paths
from torch_geometric._ops.operation import Groups, groups_of
from torch_geometric._ops.reduce import gather_rows, sum_rows
from torch_geometric._ops.rows import from_rows, select_rows, to_rows
from torch_geometric._ops.scatter import on_used_groups, sum_in_blocks, unwrap
from torch_geometric._runtime import as_array, is_eager
from torch_geometric.index import Index


def gather(src: Tensor, dim: int, index: Tensor) -> Tensor:
    r"""Returns :obj:`src.index_select(dim, index)`. Its backward adds up in
    float32 or wider, and in order while deterministic algorithms are on.
    """
    if not torch.jit.is_scripting():
        if _needs_own_backward(src):
            out = _gather(src, dim, index)
            if out is not None:
                return out
    return src.index_select(dim, index)


def take(src: Tensor, key: Tensor) -> Tensor:
    r"""As :func:`gather`, for :obj:`src[key]` with an index or a mask."""
    if not torch.jit.is_scripting():
        if is_eager(src) and type(key) in (Tensor, Index):
            return _take(src, key)
    return src[key]


def keep_edges(edge_index: Tensor, mask: Tensor) -> Tensor:
    r"""Returns :obj:`edge_index[:, mask]`, several times faster on the CPU."""
    if not torch.jit.is_scripting():
        if (is_eager(edge_index) and edge_index.is_cpu
                and edge_index.dim() == 2
                and edge_index.dtype in paths.INDEX_DTYPES):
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
    is_ordered = paths.is_ordered(src, index)
    if paths.is_eager_lookup(src, index):
        return _Gather.apply(src, dim, unwrap(index), is_ordered)
    if is_ordered:  # It is being compiled.
        groups = groups_of(index, src.size(dim))
        rows = gather_rows(groups, src.movedim(dim, 0))
        return rows.movedim(0, dim).contiguous()
    return None


def _take(src: Tensor, key: Tensor) -> Tensor:
    is_special = _needs_own_backward(src)
    if is_special and key.dtype == torch.bool and key.shape == src.shape[:1]:
        key = key.nonzero().view(-1)
    # On the CPU this is faster, and its backward repeats on several threads.
    if ((is_special or src.is_cpu) and src.dim() > 0
            and paths.is_lookup(src, key)):
        try:
            return gather(src, 0, unwrap(key))
        except (IndexError, RuntimeError):
            if not src.is_cpu:
                raise
    return src[key]  # This allows negative keys, and words the error.


class _Gather(torch.autograd.Function):
    r"""As :obj:`gather_rows`, but its backward also knows the cheaper ways for
    few rows, and for half precision without the flag.
    """
    @staticmethod
    def forward(ctx: Any, src: Tensor, dim: int, index: Tensor,
                is_ordered: bool) -> Tensor:
        ctx.save_for_backward(index)
        ctx.dim, ctx.size, ctx.is_ordered = dim, src.size(dim), is_ordered
        if dim == 0:
            return select_rows(src, index)
        return src.index_select(dim, index)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None, None]:
        def add_up(index: Tensor, size: int) -> Tensor:
            if ctx.is_ordered:
                sums = sum_rows(Groups(index, size), to_rows(grad, ctx.dim))
            elif paths.is_too_large_to_widen(grad):
                sums = sum_in_blocks(grad, ctx.dim, index, size)
            else:
                rows = to_rows(grad, ctx.dim)
                sums = rows.new_zeros(size, rows.size(1))
                sums = sums.index_add(0, index, rows)
            return from_rows(sums, grad, ctx.dim)

        index, = ctx.saved_tensors
        if (is_eager(grad) and paths.has_few_rows(grad, index, ctx.size)
                and not paths.is_plain_sum(grad, ctx.dim)):
            out = on_used_groups(add_up, index, ctx.dim, ctx.size)
        else:
            out = add_up(index, ctx.size)
        return out, None, None, None
