r"""Reductions of rows by an index, for the built-in extension packages."""
import math
from typing import Any

import torch
from torch import Tensor

from torch_geometric._lookup import gather
from torch_geometric._ops.dispatch import heuristics
from torch_geometric._ops.dispatch.backends import has_kernel, run_kernel
from torch_geometric._ops.operation import IndexedOperation
from torch_geometric._ops.segment.reduce import sum_rows
from torch_geometric._ops.segment.softmax import softmax_rows
from torch_geometric._ops.sparse.csr import check_range
from torch_geometric._ops.sparse.index import ScatterIndex
from torch_geometric._precision import widen
from torch_geometric._torch import is_eager


def _suits(operation: str, rows: Tensor, index: Tensor) -> bool:
    return (heuristics.is_eager_lookup(rows, index) and rows.numel() > 0
            and rows.is_floating_point() and has_kernel(operation, rows))


def sum_by_index(rows: Tensor, index: Tensor, size: int) -> Tensor | None:
    if not _suits('sum_rows', rows, index):
        return None
    return sum_rows(ScatterIndex(index, size), rows)


def softmax_by_index(rows: Tensor, index: Tensor, size: int) -> Tensor | None:
    if not _suits('softmax_rows', rows, index):
        return None
    # Backward reads the result, which the caller may edit.
    out = softmax_rows(ScatterIndex(index, size), rows, 1.0)
    return out.clone() if out.requires_grad else out


def stable_order(index: Tensor, size: int) -> Tensor:
    r"""The stable argsort of an index in :obj:`[0, size)`."""
    if not (is_eager(index) and index.is_cpu
            and size < 8 * len(index) < 2**32):
        return index.argsort(stable=True)
    check_range(index, size)
    return run_kernel('sort_by_group', index, index=index.contiguous(),
                      size=size).long()


class FirstExtremes(IndexedOperation):
    r"""Returns the :obj:`"max"` or :obj:`"min"` of :obj:`x[source] * weight`
    for each target, and the first edge that has it. Without
    :obj:`has_sources`, :obj:`x` has a row for each edge.

    Neither NaN nor the worst infinity can win. With no winner the results are
    zero and the number of edges.
    """
    schema = ('first_extremes(Tensor source, SymInt num_sources, '
              'Tensor target, SymInt num_targets, Tensor x, Tensor? weight, '
              'str reduce, bool has_sources, SymInt sort_from) '
              '-> (Tensor, Tensor)')

    def shape(self, target: ScatterIndex, x: Tensor,
              **_: Any) -> tuple[Tensor, Tensor]:
        out = x.new_empty(target.size, x.size(1))
        return out, torch.empty_like(out, dtype=torch.long)

    def plain(self, source: ScatterIndex, target: ScatterIndex, x: Tensor,
              weight: Tensor | None, reduce: str,
              has_sources: bool) -> tuple[Tensor, Tensor]:
        rows = x.index_select(0, source.index) if has_sources else x
        rows = rows if weight is None else rows * weight
        count, shape = rows.size(0), (target.size, rows.size(1))
        edges = torch.arange(count, device=x.device).view(-1,
                                                          1).expand_as(rows)
        if rows.is_floating_point():
            worst = -math.inf if reduce == 'max' else math.inf
            rows = rows.masked_fill(rows.isnan(), worst)
            edges = edges.masked_fill(rows == worst, count)
        index = target.index.long().view(-1, 1).expand_as(rows)
        out = rows.new_zeros(shape).scatter_reduce(0, index, rows,
                                                   f'a{reduce}',
                                                   include_self=False)
        edges = edges.masked_fill(rows != out.gather(0, index), count)
        first = edges.new_full(shape,
                               count).scatter_reduce(0, index, edges, 'amin')
        return out.masked_fill(first == count, 0), first


first_extremes = FirstExtremes()


def first_extreme(x: Tensor, index: Tensor, size: int, reduce: str,
                  source: Tensor | None = None,
                  weight: Tensor | None = None) -> tuple[Tensor, Tensor]:
    r"""Calls :class:`FirstExtremes`. The winner gets the whole gradient."""
    dtype, count = x.dtype, index.size(0)
    x, weight = widen(x), None if weight is None else widen(weight)
    target = ScatterIndex(index, size)
    args = (target if source is None else ScatterIndex(source, x.size(0)),
            target, x.detach(), None if weight is None else weight.detach(),
            reduce, source is not None)
    run = first_extremes if _suits('first_extremes', x,
                                   index) else first_extremes.plain
    out, first = run(*args)
    is_followed = x.requires_grad or (weight is not None
                                      and weight.requires_grad)
    if not is_followed and is_eager(x):
        return out.to(dtype), first
    if count == 0:
        return (out + x[:0].sum()).to(dtype), first

    edges = first.clamp(max=count - 1).view(-1)
    rows = edges if source is None else source.index_select(0, edges).long()
    if source is None or x.is_cpu:  # No two share a row, or they add in order.
        out = x.gather(0, rows.view(first.shape))
    else:
        places = rows.view(first.shape) * x.size(1) + torch.arange(
            x.size(1), device=x.device)
        out = gather(x.reshape(-1), 0, places.view(-1)).view(first.shape)
    if weight is not None:
        out = out.where(first < count, 0) * gather(weight.view(-1), 0,
                                                   edges).view(first.shape)
    return out.where(first < count, 0).to(dtype), first
