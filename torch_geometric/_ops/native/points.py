r"""Calls `csrc/neighbors.cpp` and `csrc/farthest.cpp`."""
import array

import numpy as np
import torch
from torch import Tensor

from torch_geometric._ops.native.library import (
    call,
    describe,
    describe_block,
    describe_points,
    new_index,
)


def find_neighbors(points: Tensor, queries: Tensor, clouds: np.ndarray,
                   limit: int, reach: float,
                   skips_itself: bool) -> tuple[Tensor, bool]:
    ranges = array.array('q', clouds.tobytes())
    reaches, report = array.array('d', [reach]), array.array('q', [0, 0])
    call('pyg_find_neighbors', [
        *describe_points(points),
        *describe_points(queries),
        points.size(1),
        *describe_block(ranges, len(clouds)),
        limit,
        *describe_block(reaches),
        skips_itself,
        torch.get_num_threads(),
        *describe_block(report),
    ])
    count, is_cut = report
    out = new_index(2, count)
    call('pyg_take', [out.data_ptr(), out.data_ptr() + count * out.itemsize])
    return out, bool(is_cut)


def sample_farthest(points: Tensor, draws: np.ndarray) -> Tensor:
    block = array.array('q', draws.tobytes())
    out = new_index(int(draws[:, 3].max(initial=0)))
    call('pyg_sample_farthest', [
        *describe_points(points),
        points.size(1),
        *describe_block(block, len(draws)),
        torch.get_num_threads(),
        *describe(out),
    ])
    return out
