r"""The paths of :func:`~torch_geometric.utils.scatter` that are ours."""
import contextlib
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from torch_geometric._ops.dispatch import heuristics, trace
from torch_geometric._ops.dispatch.backends import require_chosen_backend
from torch_geometric._ops.segment.padding import reduce_buckets
from torch_geometric._ops.segment.reduce import (
    count_rows,
    extreme_rows,
    gather_rows,
    sum_rows,
)
from torch_geometric._ops.segment.rows import (
    as_matrix,
    filled,
    from_rows,
    to_rows,
)
from torch_geometric._ops.segment.statistics import group_extremes
from torch_geometric._ops.sparse.csr import check_range
from torch_geometric._ops.sparse.index import (
    index_with_csr,
    scatter_index,
    unwrap,
)
from torch_geometric._precision import widen
from torch_geometric._torch import as_array, holds_for_these_sizes


def scatter_by_kernel(scatter: Callable[...,
                                        Tensor], src: Tensor, index: Tensor,
                      dim: int, size: int, reduce: str) -> Tensor | None:
    r"""Returns the result of :obj:`scatter`, or :obj:`None` where its plain
    operations should run or raise.
    """
    if not isinstance(src, Tensor):  # A proxy of `torch.fx`.
        return None
    require_chosen_backend()
    reason = _why_unordered(src, index, dim, reduce)

    if (not torch.compiler.is_compiling()
            and heuristics.takes_more_passes(src, dim, reduce)
            and _is_eager_scatter(src, index, dim)):
        sorts_anyway = reason is None and reduce not in heuristics.SUMS
        if heuristics.has_few_rows(src, index, int(size), sorts_anyway):
            return on_used_groups(
                lambda ids, count: scatter(src, ids, dim, count, reduce),
                unwrap(index), dim, int(size), float(reduce == 'mul'))

    if reason is None:
        trace.note('scatter', 'ordered', {})
        size = size if isinstance(size, int) else int(size)
        return _ordered(src, unwrap(index), dim, size, reduce)

    trace.note('scatter', 'plain', {'ordered': reason})
    if reduce in heuristics.EXTREMES and src.requires_grad:
        if (heuristics.pays_for_statistics(src, index) and dim == 0
                and size > 0):
            with contextlib.suppress(IndexError):  # The plain ones word it.
                return group_extremes(src, unwrap(index), int(size),
                                      heuristics.EXTREMES[reduce] == 'amax')
    elif (reduce in heuristics.SUMS and heuristics.is_large_on_cpu(src)
          and src.dim() == 2 and dim == 0
          and _is_eager_scatter(src, index, dim)
          and heuristics.pays_for_rows_on_core(src, len(src))):
        with contextlib.suppress(IndexError):  # The plain operations word it.
            return _ordered(src, unwrap(index), 0, int(size), reduce)
    if (src.element_size() < 4 and reduce in heuristics.SUMS
            and heuristics.is_too_large_to_widen(src)
            and src.is_floating_point()
            and _is_eager_scatter(src, index, dim)):
        rows = sum_in_blocks(src, dim, unwrap(index), int(size))
        if reduce == 'mean':
            count = count_rows.plain(scatter_index(unwrap(index), int(size)))
            rows = rows / count.clamp_(min=1).view(-1, 1)
        return from_rows(rows, src, dim)
    return None


def _is_eager_scatter(src: Tensor, index: Tensor, dim: int) -> bool:
    return heuristics.is_eager_lookup(src,
                                      index) and index.numel() == src.size(dim)


def _why_unordered(src: Tensor, index: Tensor, dim: int,
                   reduce: str) -> str | None:
    reason = heuristics.why_unordered(src, index)
    if reason is not None:
        return reason
    if not holds_for_these_sizes(index.size(0) == src.size(dim)):
        return 'the index has not one entry for each row'
    if (reduce in heuristics.SUMS or reduce in heuristics.EXTREMES
            or (reduce == 'mul' and not torch.compiler.is_compiling())):
        return None
    return 'this reduction has no deterministic form'


def _ordered(src: Tensor, index: Tensor, dim: int, size: int,
             reduce: str) -> Tensor:
    given = to_rows(src, dim)
    if reduce in heuristics.SUMS:
        groups = scatter_index(index, size)
        rows = sum_rows(groups, given)
        if reduce == 'mean':
            rows = rows.div_(count_rows(groups).clamp_(min=1).view(-1, 1))
    elif reduce == 'mul':
        rows = reduce_buckets(given, index_with_csr(index, size).csr, 'prod')
    else:
        rows = extreme_rows(index_with_csr(index, size), given,
                            heuristics.EXTREMES[reduce])
    return from_rows(rows, src, dim)


def on_used_groups(reduce: Callable[[Tensor, int], Tensor], index: Tensor,
                   dim: int, size: int, empty: float = 0.0) -> Tensor:
    r"""Reduces a few rows into a large output at the cost of those rows.

    CSRs, wider types and masks would each take a pass over the whole output.
    So :obj:`reduce` gets an index and a size that leave out the empty groups.
    """
    check_range(index, size)
    groups, members = np.unique(as_array(index), return_inverse=True)
    rows = reduce(torch.from_numpy(members), groups.size)

    shape = list(rows.shape)
    shape[dim] = size
    out = filled(rows, shape, empty)
    return out.index_copy_(dim, torch.from_numpy(groups).long(), rows)


def sum_in_blocks(src: Tensor, dim: int, index: Tensor, size: int) -> Tensor:
    r"""Returns float32 rows of unordered sums, with no wide copy of it all."""
    return _SumInBlocks.apply(as_matrix(src, dim), index.long(), size)


class _SumInBlocks(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, rows: Tensor, index: Tensor, size: int) -> Tensor:
        ctx.save_for_backward(index)
        ctx.dtype = rows.dtype
        out = rows.new_zeros(size, rows.size(1), dtype=torch.float32)
        step = max(heuristics.BLOCK // rows.size(1), 1)
        for part, ids in zip(rows.split(step), index.split(step), strict=True):
            out.scatter_add_(0, ids.view(-1, 1).expand_as(part), widen(part))
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None]:
        groups = scatter_index(ctx.saved_tensors[0], grad.size(0))
        return gather_rows(groups, grad.to(ctx.dtype)), None, None
