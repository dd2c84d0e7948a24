r"""Calls `csrc/sampling/random_walk.cpp`."""
import array

import torch
from torch import Tensor

from torch_geometric._ops.backends.native.ffi import (
    call,
    describe,
    describe_block,
    describe_index,
    new_index,
)


def walk(ptr: Tensor, index: Tensor, starts: Tensor, length: int,
         odds: list[float], key: int) -> Tensor:
    out, block = new_index(len(starts), length + 1), array.array('d', odds)
    call('pyg_walk', [
        *describe_index(ptr),
        *describe_index(index),
        *describe(starts),
        *describe_block(block),
        key,
        torch.get_num_threads(),
        *describe(out),
    ])
    return out
