r"""Calls `dropout.cpp` on the state of PyTorch's generator."""
import math

import numpy as np
import torch
from torch import Tensor

from torch_geometric._ops.backends.native.ffi import (
    call,
    describe,
    new_output,
    tables,
)

_WORDS = 624


def draw_dropout(like: Tensor, p: float, generator: torch.Generator) -> Tensor:
    state = generator.get_state()
    # The seed, how many words are left, how many are used, and the words.
    head, wide = state.numpy().view(np.int32), state.numpy().view(np.int64)
    own = np.append(wide[3:3 + _WORDS], _WORDS + 1 - head[2])
    out = new_output(like, like.numel())
    call('pyg_dropout', [
        *describe(torch.from_numpy(own)),
        math.ceil((1 - p) * 2**53),
        *tables(like.new_ones(1).div_(1 - p), out),
    ])
    wide[3:3 +
         _WORDS], wide[2], head[2] = own[:-1], own[-1], _WORDS + 1 - own[-1]
    generator.set_state(state)
    return out.view(like.shape)
