r"""Picks rows, with a backward that adds up in float32 or wider."""
from types import SimpleNamespace

import torch
from torch import Tensor

from torch_geometric._precision import is_half, narrow, widen

# The operation layer puts its own here, whose backward is also deterministic.
# Each returns `None` to leave a call to the lines below.
KERNELS = SimpleNamespace(gather=lambda *_: None, take=lambda *_: None)


def gather(src: Tensor, dim: int, index: Tensor) -> Tensor:
    r"""Returns :obj:`src.index_select(dim, index)`."""
    if not torch.jit.is_scripting():
        out = KERNELS.gather(src, dim, index)
        if out is not None:
            return out
    if _needs_wide_backward(src):
        return narrow(widen(src).index_select(dim, index), src)
    return src.index_select(dim, index)


def take(src: Tensor, key: Tensor) -> Tensor:
    r"""Returns :obj:`src[key]`, for an index or a mask."""
    if not torch.jit.is_scripting():
        out = KERNELS.take(src, key)
        if out is not None:
            return out
    return narrow(widen(src)[key],
                  src) if _needs_wide_backward(src) else src[key]


def _needs_wide_backward(src: Tensor) -> bool:
    return (is_half(src) and src.requires_grad and torch.is_grad_enabled()
            and not torch.jit.is_tracing())
