r"""The ordered kernels. Each one's backward is another of them."""
import math
from typing import Any

import torch
from torch import Tensor

import torch_geometric.typing
from torch_geometric._ordered.cache import PLANS
from torch_geometric._ordered.dispatch import runs_eagerly
from torch_geometric._ordered.few import (
    has_few_rows,
    is_plain_sum,
    on_used_groups,
)
from torch_geometric._ordered.plan import Injection, Plan, check_range
from torch_geometric._ordered.rows import filled, select_rows
from torch_geometric._ordered.views import standalone

_IDENTITY = {'sum': 0.0, 'prod': 1.0, 'amax': -math.inf, 'amin': math.inf}
BLOCK = 2**24


def to_rows(src: Tensor, dim: int) -> Tensor:
    r"""Returns a row for each entry of :obj:`dim`, in float32 or wider."""
    return _flatten(src, dim).to(torch.promote_types(src.dtype, torch.float32))


def _flatten(src: Tensor, dim: int) -> Tensor:
    if src.dim() == 2 and dim in (0, -2):
        return src
    rows = src.movedim(dim, 0)
    return rows.reshape(rows.size(0), math.prod(rows.shape[1:]))


def from_rows(rows: Tensor, like: Tensor, dim: int) -> Tensor:
    if like.dim() == 2 and dim in (0, -2):
        return standalone(rows.to(like.dtype))
    shape = (rows.size(0), *like.movedim(dim, 0).shape[1:])
    return standalone(rows.to(like.dtype).view(shape).movedim(0, dim))


def gather_rows(rows: Tensor, index: Tensor) -> Tensor:
    # Backward may be batched or compiled even where forward was not.
    if runs_eagerly(rows):
        return Gather.apply(rows, 0, index, True)
    return rows.index_select(0, index)


def sum_rows(rows: Tensor, index: Tensor, size: int,
             ordered: bool = True) -> Tensor:
    if ordered and runs_eagerly(rows):
        return ordered_sum(rows, index, size)
    return rows.new_zeros(size, *rows.shape[1:]).index_add(0, index, rows)


def ordered_sum(rows: Tensor, index: Tensor, size: int) -> Tensor:
    if rows.requires_grad:
        return _SumRows.apply(rows, index, size)
    if _needs_no_plan(rows, size):
        return _sum_flat(rows, index, size)
    plan = PLANS.get(index, size)
    if rows.numel() == 0 or not has_embedding_bag(rows):
        return reduce_buckets(rows, plan, 'sum')
    return plan.bags.sum(rows, plan.order)


def is_too_large_to_widen(src: Tensor) -> bool:
    return runs_eagerly(src) and src.element_size() < 4 and src.numel() > BLOCK


def sum_in_blocks(src: Tensor, dim: int, index: Tensor, size: int) -> Tensor:
    r"""Returns float32 rows of unordered sums, with no wide copy of it all."""
    return _SumInBlocks.apply(_flatten(src, dim), index.long(), size)


class _SumInBlocks(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, rows: Tensor, index: Tensor, size: int) -> Tensor:
        ctx.save_for_backward(index)
        ctx.dtype = rows.dtype
        out = rows.new_zeros(size, rows.size(1), dtype=torch.float32)
        step = max(BLOCK // rows.size(1), 1)
        for part, ids in zip(rows.split(step), index.split(step), strict=True):
            out.scatter_add_(0, ids.view(-1, 1).expand_as(part), part.float())
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None]:
        index, = ctx.saved_tensors
        return gather_rows(grad.to(ctx.dtype), index), None, None


class Gather(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, src: Tensor, dim: int, index: Tensor,
                ordered: bool) -> Tensor:
        ctx.save_for_backward(index)
        ctx.dim, ctx.size, ctx.ordered = dim, src.size(dim), ordered
        if dim == 0:
            return select_rows(src, index)
        return src.index_select(dim, index)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None, None]:
        def add_up(index: Tensor, size: int) -> Tensor:
            if not ctx.ordered and is_too_large_to_widen(grad):
                sums = sum_in_blocks(grad, ctx.dim, index, size)
            else:
                sums = sum_rows(to_rows(grad, ctx.dim), index, size,
                                ctx.ordered)
            return from_rows(sums, grad, ctx.dim)

        index, = ctx.saved_tensors
        if (runs_eagerly(grad) and has_few_rows(grad, index, ctx.size)
                and not is_plain_sum(grad, ctx.dim)):
            out = on_used_groups(add_up, index, ctx.dim, ctx.size)
        else:
            out = add_up(index, ctx.size)
        return out, None, None, None


class _SumRows(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, rows: Tensor, index: Tensor, size: int) -> Tensor:
        ctx.save_for_backward(index)
        return ordered_sum(rows.detach(), index, size)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None]:
        index, = ctx.saved_tensors
        return gather_rows(grad, index), None, None


class MoveRows(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, rows: Tensor, move: Injection,
                fill: float) -> Tensor:
        ctx.back = Injection(move.target, move.source)
        return _move(rows, move, fill)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None]:
        move = MoveRows.apply if runs_eagerly(grad) else _move
        return move(grad, ctx.back, 0.0), None, None


def reduce_buckets(rows: Tensor, plan: Plan, reduce: str) -> Tensor:
    r"""Reduces each group with dense operations, which every device orders.

    Padding less than doubles the rows. An empty group gives one for
    :obj:`"prod"`, and zero otherwise.
    """
    empty = 1.0 if reduce == 'prod' else 0.0
    if rows.size(0) == 0:
        nowhere = Injection(plan.ptr[1:], plan.order)
        return MoveRows.apply(rows, nowhere, empty)

    shapes, pad, unsort = plan.buckets
    slots = MoveRows.apply(rows, pad, _IDENTITY[reduce])
    buckets = slots.split([count * width for count, width in shapes])
    outs = [
        getattr(bucket.view(*shape, rows.size(1)), reduce)(dim=1)
        for bucket, shape in zip(buckets, shapes, strict=True)
    ]
    return MoveRows.apply(torch.cat(outs), unsort, empty)


def _move(rows: Tensor, move: Injection, fill: float) -> Tensor:
    filler = rows.new_full((1, rows.size(1)), fill)
    return torch.cat([rows, filler]).index_select(0, move.source)


def count_rows(rows: Tensor, index: Tensor, size: int) -> Tensor:
    r"""Returns the size of each group, after :obj:`rows` were added up."""
    if _needs_no_plan(rows, size):
        return index.bincount(minlength=size)
    return PLANS.get(index, size).count


def _needs_no_plan(rows: Tensor, size: int) -> bool:
    # CUDA orders a flat scatter by a sort at each call, and MPS raises.
    if not rows.is_cpu:
        return False
    # A plan costs by the group, and a flat index by the element.
    return rows.size(1) == 1 or rows.numel() <= 8 * size


def _sum_flat(rows: Tensor, index: Tensor, size: int) -> Tensor:
    width, places = rows.size(1), index.long()
    if width != 1:
        check_range(index, size)  # Or the product could wrap into range.
        columns = torch.arange(width, device=index.device)
        places = columns.add(places.view(-1, 1), alpha=width).view(-1)
    out = filled(rows, [size, width], 0.0)
    out.view(-1).scatter_add_(0, places, rows.reshape(-1))
    return out


def has_embedding_bag(rows: Tensor) -> bool:
    if rows.is_complex():
        return False
    if rows.device.type == 'mps':
        return torch_geometric.typing.WITH_PT210
    return rows.device.type in ('cpu', 'cuda')
