r"""Calls `csrc/geometry/graclus.cpp`."""
import torch
from torch import Tensor

from torch_geometric._ops.backends.native.ffi import (
    call,
    describe,
    describe_index,
    new_index,
)


def match(ptr: Tensor, index: Tensor, weight: Tensor | None,
          order: Tensor) -> Tensor:
    out = new_index(len(order))
    call('pyg_match', [
        *describe_index(ptr),
        *describe_index(index),
        *describe(weight, torch.float64),
        *describe(order),
        *describe(out),
    ])
    return out
