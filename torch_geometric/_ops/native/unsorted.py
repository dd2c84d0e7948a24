r"""Calls `csrc/unsorted.cpp`."""
import torch
from torch import Tensor

from torch_geometric._ops.native.library import call, describe_index
from torch_geometric._ops.native.tables import Tables, new_output
from torch_geometric._ops.operation import Groups
from torch_geometric._ops.plan import check_range

NO_MEAN, MEAN_OVER_OWN, MEAN_OVER_OTHER = range(3)


def sum_rows(groups: Groups, rows: Tensor) -> Tensor:
    return sum_unsorted(groups, None, rows)


def sum_unsorted(own: Groups, other: Groups | None, x: Tensor,
                 weight: Tensor | None = None, mean: int = NO_MEAN) -> Tensor:
    out = new_output(x, own.size, *x.shape[1:])
    picks = None if other is None else other.index.contiguous()
    try:
        _call(out, own.index.contiguous(), x, picks, weight, mean, True)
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
    tables = Tables()
    call('pyg_add_rows', [
        *describe_index(to),
        *([0, 0, 0] if picks is None else describe_index(picks)),
        *tables(x, weight),
        mean,
        starts_at_zero,
        torch.get_num_threads(),
        *tables(out),
    ])
