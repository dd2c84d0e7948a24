r"""The hooks of modules, and the private steps of modules and loaders."""
import copy
import inspect
from collections.abc import Callable
from types import FrameType
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import Module
from torch.utils.data import DataLoader

from .compile import call_uncompiled, constant_when_compiled
from .private import find, or_else

_GLOBAL_HOOKS = [
    find(f'torch.nn.modules.module:_global_{kind}_hooks', {})
    for kind in ('forward', 'forward_pre', 'backward', 'backward_pre')
]
_MODULE_CALL = find('torch.nn:Module._call_impl.__code__')


def running_modules() -> tuple[list[FrameType], bool]:
    r"""Returns the frame of each module's call, from the outermost on, and
    whether compiled code may have asked. A frame has the names :obj:`self`,
    :obj:`args` and :obj:`kwargs`.
    """
    frames, is_compiled, frame = [], False, inspect.currentframe()
    while frame is not None:
        if frame.f_code is _MODULE_CALL:
            frames.append(frame)
        is_compiled |= frame.f_code is call_uncompiled.__code__
        frame = frame.f_back
    return frames[::-1], is_compiled


def has_forward_hooks(module: Module) -> bool:
    return not _KNOWS_HOOKS or bool(module._forward_hooks)


def has_hooks(module: Module) -> bool:
    r"""Whether any hook would see a call of it."""
    return not _KNOWS_HOOKS or _has_own_hooks(module) or _has_global_hooks()


def _has_own_hooks(module: Module) -> bool:
    return bool(module._forward_hooks or module._forward_pre_hooks
                or module._backward_hooks or module._backward_pre_hooks)


@constant_when_compiled
def _has_global_hooks() -> bool:
    r"""A hook with :obj:`is_observer` wants to see the run as it is."""
    return any(_GLOBAL_HOOKS) and not all(
        getattr(hook, 'is_observer', False) for hooks in _GLOBAL_HOOKS
        for hook in hooks.values())


_KNOWS_HOOKS = not or_else(True)(_has_own_hooks)(Module())


def set_tracer(graph: torch.fx.Graph, tracer: type) -> None:
    r"""Names the class that traces the model again when it is unpickled."""
    graph._tracer_cls = tracer
    if graph.owning_module is not None:
        graph.owning_module._tracer_cls = tracer


def children_by_name(module: Module) -> dict[str, Any]:
    r"""Unlike :meth:`named_children`, it lists a shared child each time."""
    return dict(module._modules)


def with_own_children(module: Module) -> Module:
    r"""Returns a shallow copy, to which children can be added."""
    out = copy.copy(module)
    out._modules = copy.copy(module._modules)
    return out


def with_detached_buffers(state: dict[str, Any]) -> dict[str, Any]:
    r"""Returns what a module pickles, with no buffer that has a history."""
    buffers = state['_buffers'].copy()
    for name, buffer in buffers.items():
        if buffer is not None and buffer.grad_fn is not None:
            buffers[name] = buffer.detach()
    return {**state, '_buffers': buffers}


def save_own_state(module: Module, state: dict[str, Any], prefix: str,
                   keep_vars: bool) -> None:
    r"""Saves as a plain module does, but also a weight that is still lazy."""
    is_lazy = torch.nn.parameter.is_lazy
    has_lazy = any(map(is_lazy, module.parameters(recurse=False)))
    Module._save_to_state_dict(module, state, prefix, keep_vars or has_lazy)
    if has_lazy and not keep_vars:
        for name, weight in module.named_parameters(recurse=False):
            if not is_lazy(weight):
                state[prefix + name] = weight.detach()


class Loading(NamedTuple):
    r"""What one module sees of a call of :meth:`load_state_dict`."""
    state: dict[str, Any]  # A copy, which its children get as well.
    prefix: str
    is_old: bool  # Whether it is known to come from before `StateSteps`.
    call: object  # The same for all modules of the call.


class StateSteps(Module):
    r"""Lets a subclass take part in saving, loading and moving."""
    _version = 2

    def _after_save(self, state: dict[str, Any], prefix: str) -> None:
        pass

    def _before_load(self, loading: Loading) -> None:
        pass

    def _after_move(self, move: Callable[[Tensor], Tensor]) -> None:
        pass

    def _save_to_state_dict(self, destination: Any, prefix: str,
                            keep_vars: bool) -> None:
        super()._save_to_state_dict(destination, prefix, keep_vars)
        self._after_save(destination, prefix)

    def _load_from_state_dict(self, state_dict: Any, prefix: str,
                              local_metadata: Any, strict: bool,
                              missing_keys: Any, *args: Any,
                              **kwargs: Any) -> None:
        is_old = local_metadata.get('version') == 1
        self._before_load(Loading(state_dict, prefix, is_old, missing_keys))
        super()._load_from_state_dict(state_dict, prefix, local_metadata,
                                      strict, missing_keys, *args, **kwargs)

    def _apply(self, fn: Any, *args: Any, **kwargs: Any) -> Any:
        self._after_move(fn)
        return super()._apply(fn, *args, **kwargs)


class RedirectedLoader(DataLoader):
    r"""Lets a subclass name another loader whose iterator it hands out."""
    def _stand_in(self) -> DataLoader | None:
        raise NotImplementedError

    def _get_iterator(self) -> Any:
        inherited: Any = super()._get_iterator
        # A further base class may bring an iterator of its own.
        is_plain = inherited.__func__ is DataLoader._get_iterator
        other = self._stand_in() if is_plain else None
        return inherited() if other is None else inherited.__func__(other)
