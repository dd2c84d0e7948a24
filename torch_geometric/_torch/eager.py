r"""Says who follows a call: a compiler, a tracer, a transform or a mode."""
import contextlib
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad
from torch.nn import Parameter

from .private import find, missing

NAMESPACE = 'torch_geometric'  # Of the registered operations.

MISSING = 'this PyTorch lacks a private name that the kernels need'
SUBCLASS = 'a tensor is of a subclass, or not strided'
TRANSFORM = "'torch.func' or forward-mode AD follows the call"
DEVICE = 'the device is not the CPU, CUDA or MPS'
_REPLAYING_MODES = ('CachingTorchDispatchMode', 'CachedTorchDispatchMode')

_is_tracing = find('torch._C:_is_tracing')
_in_functorch = find('torch._C:_are_functorch_transforms_active')
_is_batched = find('torch._C:_functorch.is_legacy_batchedtensor')
_unwrap_if_dead = find('torch._C:_functorch.unwrap_if_dead')
_count_dispatch_modes = find('torch._C:_len_torch_dispatch_stack', int)
_count_function_modes = find('torch._C:_len_torch_function_stack')
_dispatch_mode = find('torch._C:_get_dispatch_mode')
_dispatch_modes = find(
    'torch.utils._python_dispatch:_get_current_dispatch_mode_stack')
_proxy_mode = find('torch.fx.experimental.proxy_tensor:get_proxy_mode')
_FAKE = find('torch._C:_TorchDispatchModeKey.FAKE')
_exclude = find('torch._C:_SetExcludeDispatchKeyGuard')
_AUTOGRAD = find('torch._C:DispatchKey.AutogradFunctionality')
_VIEWS = find('torch._C:DispatchKey.ADInplaceOrView')
find('torch.autograd.forward_ad:_current_level')


def is_eager(*tensors: Any) -> bool:
    r"""Whether these hold values that may be read on the host: no compiler,
    tracer or transform follows them, and their device is a known one.

    TorchScript cannot compile this: call it inside an
    :obj:`if not torch.jit.is_scripting()` of its own.
    """
    return why_not_eager(*tensors) is None


def why_not_eager(*tensors: Any) -> str | None:
    # Flat and in the cheapest order, since small batches ask this often.
    if torch.compiler.is_compiling():
        return 'the call is being compiled or exported'
    if missing:
        return MISSING
    if _is_tracing():
        return 'the call is being traced'
    if _in_functorch() or forward_ad._current_level >= 0:
        return TRANSFORM
    for tensor in tensors:
        kind = type(tensor)
        if (kind is not Tensor and kind is not Parameter
                and kind.__module__ != 'torch_geometric.index'
                or tensor.layout != torch.strided or tensor.is_nested):
            return SUBCLASS
        if _is_batched(tensor):
            return TRANSFORM
        if tensor.is_cuda:
            if torch.cuda.is_current_stream_capturing():
                return 'a CUDA graph is being captured'
        elif not (tensor.is_cpu or tensor.is_mps):
            return DEVICE
    if _count_dispatch_modes() or _count_function_modes():
        return _why_mode_records()
    return None


def _why_mode_records() -> str | None:
    if _dispatch_mode(_FAKE) is not None or _proxy_mode() is not None:
        return 'the call is being traced'
    # It hands back the results of a first run, operation by operation. Ours
    # work in place, and a cached plan skips some.
    for mode in _dispatch_modes():
        if type(mode).__name__.endswith(_REPLAYING_MODES):
            return 'selective checkpointing replays the call'
    return None


def apply_eagerly(function: Any, *args: Any) -> Any:
    r"""As :obj:`function.apply` where :func:`is_eager` holds, without the
    Python steps that serve :mod:`torch.func`.
    """
    return super(torch.autograd.Function, function).apply(
        *[_unwrap_if_dead(x) if type(x) is Tensor else x for x in args])


def is_recorded() -> bool:
    r"""Whether a graph is being made, which would freeze what is compared."""
    return torch.compiler.is_compiling() or torch.jit.is_tracing()


def is_transformed() -> bool:
    return _in_functorch() or forward_ad._current_level >= 0


def is_watched() -> bool:
    return _count_dispatch_modes() > 0


def is_backward_followed(*grads: Tensor | None) -> bool:
    r"""Whether a backward pass must keep to PyTorch's own operations."""
    return (torch.is_grad_enabled() or is_watched()
            or not is_eager(*[grad for grad in grads if grad is not None]))


def tracking_views() -> Any:
    r"""Returns a context in which a view shares its base's count of edits."""
    return _including(_VIEWS)


@contextlib.contextmanager
def autograd_in_kernel() -> Iterator[None]:
    r"""Turns autograd on, also in a registered kernel, which runs below it."""
    with _including(_AUTOGRAD), tracking_views(), torch.enable_grad():
        yield


def _including(key: Any) -> Any:
    if _exclude is None or key is None:
        return contextlib.nullcontext()
    return _exclude(key, False)
