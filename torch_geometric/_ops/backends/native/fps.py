r"""Calls `csrc/geometry/fps.cpp`."""
import array

import numpy as np
import torch
from torch import Tensor

from torch_geometric._ops.backends.native.ffi import (
    call,
    describe,
    describe_block,
    describe_points,
    new_index,
)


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
