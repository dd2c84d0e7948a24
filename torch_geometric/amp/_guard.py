r"""The precision guard for maths that overflows in half precision."""
import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from torch_geometric.amp._arguments import find_tensors, map_tensors
from torch_geometric.amp._custom_fwd import (
    custom_fwd,
    has_autocast,
    keep_scriptable,
)

_HALF_TYPES = (torch.float16, torch.bfloat16)


def in_float32(function: Callable) -> Callable:
    r"""Runs maths without parameters in at least :obj:`torch.float32`, under
    autocast and after :meth:`~torch.nn.Module.half` alike.
    The result has the type of a matrix product of the first tensor argument,
    so that the rest of the model stays in half precision. A loss stays wide.
    """
    without_autocast = custom_fwd(function, cast_inputs=torch.float32)

    @functools.wraps(function)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        tensors = find_tensors((args, kwargs))
        # `torch.fx` passes proxies, so there is no tensor at all.
        if not any(_product_dtype(x) in _HALF_TYPES for x in tensors):
            return function(*args, **kwargs)
        out = without_autocast(*map_tensors(_widen, args),
                               **map_tensors(_widen, kwargs))
        dtype = _product_dtype(tensors[0])
        return map_tensors(lambda x: x if x.dim() == 0 else x.to(dtype), out)

    return keep_scriptable(wrapper, function)


def call_in_input_dtype(function: Callable, x: Tensor) -> Tensor:
    r"""Calls a user's activation, whose parameters may be narrower than the
    widened :obj:`x`.
    """
    if isinstance(x, Tensor) and isinstance(function, torch.nn.Module):
        state = [*function.named_parameters(), *function.named_buffers()]
        narrow = {k: v.to(x.dtype) for k, v in state if v.dtype in _HALF_TYPES}
        if narrow:
            return torch.func.functional_call(function, narrow, (x, ))
    return function(x)


def as_autocast_input(x: Tensor) -> Tensor:
    r"""Casts the input of an LSTM ahead of the CPU's autocast, which picks its
    kernel first, and then fails where the processor lacks that type.
    """
    if not torch.jit.is_scripting():
        if isinstance(x, Tensor) and x.is_cpu and x.is_floating_point():
            return x.to(_product_dtype(x))
    return x


def _widen(tensor: Tensor) -> Tensor:
    return tensor.float() if tensor.dtype in _HALF_TYPES else tensor


def _product_dtype(tensor: Tensor) -> torch.dtype:
    device_type = tensor.device.type
    if (tensor.dtype != torch.float64 and has_autocast(device_type)
            and torch.is_autocast_enabled(device_type)):
        return torch.get_autocast_dtype(device_type)
    return tensor.dtype
