r"""What a dispatch mode needs to watch operations. Only diagnostics import
this, and they cannot work without it.
"""
from typing import Any

import torch
from torch import _C
from torch.nn import Module
from torch.utils import _python_dispatch

from .eager import NAMESPACE
from .tensors import leaves, stored_values, written  # noqa: F401

Overload = torch._ops.OpOverload
DispatchMode = _python_dispatch.TorchDispatchMode

MODULE_CALL = Module._call_impl.__code__  # On the stack while a module runs.


class LightDispatchMode(DispatchMode):
    r"""A mode without the compiler's wrapper, which doubles each call."""
    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False


def compiler_disabled() -> Any:
    r"""Returns a context in which nothing is compiled, for PyTorch 2.5."""
    from torch._dynamo import config

    return config.patch(disable=True)


def run_inside(mode: DispatchMode, func: Overload, args: tuple,
               kwargs: dict[str, Any]) -> Any:
    r"""Runs an operation for a mode. If it is one of ours, the mode also sees
    the operations that its kernel calls.
    """
    if func.namespace != NAMESPACE:
        return func(*args, **kwargs)
    _python_dispatch._push_mode(mode)
    try:  # One kernel is registered for all devices.
        return func.redispatch(_C.DispatchKeySet(_C.DispatchKey.CPU), *args,
                               **kwargs)
    finally:
        _python_dispatch._pop_mode()


def newest_node() -> int:
    r"""Returns the number of the autograd node that was made last."""
    return torch.autograd._get_sequence_nr() - 1


def running_node() -> int | None:
    r"""Returns the number of the autograd node whose backward runs now."""
    node = _C._current_autograd_node()
    return None if node is None else node._sequence_nr()


def backward_pass() -> int | None:
    r"""Returns a number that tells this pass from others, if one runs."""
    number = _C._current_graph_task_id()
    return None if number == -1 else number
