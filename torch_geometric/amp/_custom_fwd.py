import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import FunctionCtx

from torch_geometric._precision.autocast import (
    COMMON_DEVICE_TYPES,
    has_autocast,
    keep_scriptable,
)
from torch_geometric._torch.amp import store_autocast, stored_autocast
from torch_geometric.amp._arguments import Casts, find_tensors


def custom_fwd(
    fwd: Callable | None = None,
    *,
    cast_inputs: torch.dtype | None = None,
) -> Callable:
    r"""Acts as :func:`torch.amp.custom_fwd`, but takes the device from the
    tensors of each call.
    It decorates a function, a module's method, or the :meth:`forward` of a
    :class:`torch.autograd.Function`.

    Args:
        fwd (callable, optional): The function to decorate.
        cast_inputs (torch.dtype, optional): If set, a call under autocast runs
            with autocast off, and its floating-point tensors are cast to this
            type first, also inside lists, tuples, dictionaries and
            :class:`~torch_geometric.data.Data` objects.
            :obj:`torch.float64` tensors and a module's parameters are never
            cast. Outside autocast, nothing is. What the call writes into its
            arguments reaches the caller when it returns.
            (default: :obj:`None`)

    Example:
        >>> @custom_fwd(cast_inputs=torch.float32)
        ... def energy(x):
        ...     return x @ x.t()
        >>> with torch.autocast('cpu', dtype=torch.float16):
        ...     energy(torch.full((1, 2), 300.0).half())
        tensor([[180000.]])
    """
    if cast_inputs is not None and not (isinstance(cast_inputs, torch.dtype)
                                        and cast_inputs.is_floating_point):
        raise ValueError(f"'cast_inputs' must be a floating-point type such "
                         f"as 'torch.float32' (got {cast_inputs!r})")
    if fwd is None:
        return functools.partial(custom_fwd, cast_inputs=cast_inputs)
    if isinstance(fwd, (type, torch.nn.Module)) or not callable(fwd):
        raise TypeError(f"'custom_fwd' decorates a function or a 'forward' "
                        f"method (got {fwd!r}). Pass a type by name, as in "
                        f"'custom_fwd(cast_inputs=torch.float32)'")

    @functools.wraps(fwd)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        device_types = _device_types(find_tensors((args, kwargs)))
        active = [t for t in device_types if torch.is_autocast_enabled(t)]

        if args and isinstance(args[0], FunctionCtx):
            _remember_autocast(args[0], (active or device_types or ['cpu'])[0],
                               bool(active) and cast_inputs is None)
        if cast_inputs is None or not active:
            return fwd(*args, **kwargs)

        casts = Casts(cast_inputs, active)
        out = _call_without_autocast(active, fwd, casts.apply(args),
                                     casts.apply(kwargs))
        casts.write_back()
        return out

    return keep_scriptable(wrapper, fwd)


def custom_bwd(bwd: Callable | None = None) -> Callable:
    r"""Runs the :meth:`backward` of a :class:`torch.autograd.Function` in the
    autocast state of its :func:`custom_fwd`-decorated :meth:`forward`.

    Args:
        bwd (callable, optional): The function to decorate.
    """
    if bwd is None:
        return custom_bwd

    @functools.wraps(bwd)
    def wrapper(ctx: Any, *grads: Any) -> Any:
        if not hasattr(ctx, '_autocast_device_type'):
            raise RuntimeError("'custom_bwd' needs a 'forward(ctx, ...)' that "
                               "is decorated with 'torch_geometric.amp."
                               "custom_fwd'")
        with torch.autocast(ctx._autocast_device_type, *stored_autocast(ctx)):
            return bwd(ctx, *grads)

    return wrapper


def _device_types(tensors: list[Tensor]) -> list[str]:
    if not tensors:  # The body may reach any device through its parameters.
        return list(COMMON_DEVICE_TYPES)
    found: list[str] = []
    for tensor in tensors:
        device_type = tensor.device.type
        if device_type not in found and has_autocast(device_type):
            found.append(device_type)
    return found


def _remember_autocast(ctx: Any, device_type: str, enabled: bool) -> None:
    ctx._autocast_device_type = device_type
    store_autocast(ctx, torch.get_autocast_dtype(device_type), enabled)


def _call_without_autocast(device_types: list[str], function: Callable,
                           args: Any, kwargs: Any) -> Any:
    # Recursion, because `torch.compile` cannot trace an `ExitStack`.
    if not device_types:
        return function(*args, **kwargs)
    with torch.autocast(device_types[0], enabled=False):
        return _call_without_autocast(device_types[1:], function, args, kwargs)
