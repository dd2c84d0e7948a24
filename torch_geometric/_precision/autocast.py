r"""Keeps maths that overflows in half precision out of autocast."""
import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from torch_geometric._precision import is_half, widen

COMMON_DEVICE_TYPES = ('cuda', 'mps', 'xpu', 'cpu')


def in_float32(function: Callable) -> Callable:
    r"""Runs maths without parameters in at least :obj:`torch.float32`, under
    autocast and after :meth:`~torch.nn.Module.half` alike.
    The result has the type of a matrix product of the first tensor argument,
    so that the rest of the model stays in half precision. A loss stays wide.
    """
    @functools.wraps(function)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        # `torch.fx` passes proxies, so there is no tensor at all.
        given = [x for x in (*args, *kwargs.values()) if isinstance(x, Tensor)]
        if not any(is_half(x) or is_autocast(x) for x in given):
            return function(*args, **kwargs)

        dtype = _product_dtype(given[0])
        kwargs = {name: widen(value) for name, value in kwargs.items()}
        out = _without_autocast(given[0], function, *map(widen, args),
                                **kwargs)
        if isinstance(out, Tensor):
            return out.to(dtype)
        return tuple(x if x.dim() == 0 else x.to(dtype) for x in out)

    return keep_scriptable(wrapper, function)


def call_in_input_dtype(function: Callable, x: Tensor) -> Tensor:
    r"""Calls a user's activation, whose parameters may be narrower than the
    widened :obj:`x`.
    """
    if isinstance(x, Tensor) and isinstance(function, torch.nn.Module):
        state = [*function.named_parameters(), *function.named_buffers()]
        if narrow := {k: v.to(x.dtype) for k, v in state if is_half(v)}:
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


def sparse_product(left: Tensor, right: Tensor) -> Tensor:
    r"""Autocast would pick a type that no sparse kernel has."""
    if not torch.jit.is_scripting():
        if isinstance(left, Tensor):
            return _without_autocast(left, torch.matmul, left, right)
    return left @ right


def keep_scriptable(wrapper: Callable, function: Callable) -> Callable:
    r"""Lets TorchScript compile the plain function in place of the wrapper."""
    wrapper.__dict__['__prepare_scriptable__'] = lambda: function
    return wrapper


def has_autocast(device_type: str) -> bool:
    return (device_type in COMMON_DEVICE_TYPES
            or torch.amp.is_autocast_available(device_type))


def is_autocast(x: Tensor) -> bool:
    device_type = x.device.type
    return has_autocast(device_type) and torch.is_autocast_enabled(device_type)


def _without_autocast(like: Tensor, function: Callable, /, *args: Any,
                      **kwargs: Any) -> Any:
    if not is_autocast(like):
        return function(*args, **kwargs)
    with torch.autocast(like.device.type, enabled=False):
        return function(*args, **kwargs)


def _product_dtype(x: Tensor) -> torch.dtype:
    if x.dtype != torch.float64 and is_autocast(x):
        return torch.get_autocast_dtype(x.device.type)
    return x.dtype
