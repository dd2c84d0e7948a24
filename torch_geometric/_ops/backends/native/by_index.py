r"""Calls `csrc/message/by_index.cpp`."""
import torch
from torch import Tensor

from torch_geometric._ops.backends.native.ffi import (
    call,
    describe,
    describe_index,
    new_index,
    new_output,
    tables,
)
from torch_geometric._ops.sparse.csr import check_range
from torch_geometric._ops.sparse.index import ScatterIndex


def first_extremes(source: ScatterIndex, target: ScatterIndex, x: Tensor,
                   weight: Tensor | None, reduce: str,
                   has_sources: bool) -> tuple[Tensor, Tensor]:
    out, first = new_output(x, target.size,
                            x.size(1)), new_output(new_index(0), target.size,
                                                   x.size(1))
    try:
        call('pyg_first_extremes', [
            *describe_index(target.index),
            *describe_index(source.index if has_sources else None),
            *tables(x, weight),
            reduce == 'max',
            torch.get_num_threads(),
            *tables(out),
            *describe(first),
        ])
    except IndexError:
        for groups in (target, source):  # These name the index.
            check_range(groups.index, groups.size)
        raise
    return out, first
