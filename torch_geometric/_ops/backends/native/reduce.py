r"""Calls `reduce.cpp` and `gather.cpp`, which need no sorted index."""

import torch
from torch import Tensor

from torch_geometric._ops.backends.native.ffi import (
    call,
    describe_index,
    new_output,
    tables,
)
from torch_geometric._ops.segment.rows import select_rows
from torch_geometric._ops.sparse.csr import check_range
from torch_geometric._ops.sparse.index import ScatterIndex

NO_MEAN, MEAN_OVER_OWN, MEAN_OVER_OTHER = range(3)
_FEWEST_TO_GATHER = 2048  # Below it, the call costs more than it saves.


def gather_rows(groups: ScatterIndex, rows: Tensor) -> Tensor:
    index = groups.index
    if (not rows.is_floating_point() or len(index) < _FEWEST_TO_GATHER
            or not (rows.is_contiguous() or len(rows) <= len(index))):
        return select_rows(rows, index)
    out = new_output(rows, len(index), *rows.shape[1:])
    try:
        call('pyg_gather_rows', [
            *describe_index(index), *tables(rows),
            torch.get_num_threads(), *tables(out)
        ])
    except IndexError:
        check_range(index, len(rows))  # This names the index.
        raise
    return out


def sum_rows(groups: ScatterIndex, rows: Tensor) -> Tensor:
    return sum_unsorted(groups, None, rows)


def sum_unsorted(own: ScatterIndex, other: ScatterIndex | None, x: Tensor,
                 weight: Tensor | None = None, mean: int = NO_MEAN) -> Tensor:
    out = new_output(x, own.size, *x.shape[1:])
    picks = None if other is None else other.index
    try:
        _call(out, own.index, x, picks, weight, mean, True)
    except IndexError:
        for groups in (own, other or own):  # These name the index.
            check_range(groups.index, groups.size)
        raise
    return out


def add_rows(out: Tensor, to: Tensor, x: Tensor,
             picks: Tensor | None = None) -> None:
    r"""Adds :obj:`x[picks]` to :obj:`out[to]`."""
    _call(out, to, x, picks, None, NO_MEAN, False)


def _call(out: Tensor, to: Tensor, x: Tensor, picks: Tensor | None,
          weight: Tensor | None, mean: int, starts_at_zero: bool) -> None:
    call('pyg_add_rows', [
        *describe_index(to),
        *describe_index(picks),
        *tables(x, weight),
        mean,
        starts_at_zero,
        torch.get_num_threads(),
        *tables(out),
    ])
