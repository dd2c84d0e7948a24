r"""Calls `csrc/geometry/knn.cpp`."""
import array

import numpy as np
import torch
from torch import Tensor

from torch_geometric._ops.backends.native.ffi import (
    call,
    describe_block,
    describe_points,
    take,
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
    return take([(2, count)])[0], bool(is_cut)
