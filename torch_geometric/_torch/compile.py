r"""What code may ask and tell :func:`torch.compile` while it is traced."""
import sys
from collections.abc import Callable
from typing import Any, TypeVar

import torch
from torch import Tensor
from torch.nn import Parameter

from .eager import DEVICE, MISSING, SUBCLASS, TRANSFORM, is_transformed
from .private import find, missing, or_else

Function = TypeVar('Function', bound=Callable)

# Unlike the public one, it imports the compiler late.
_disable = find('torch:_disable_dynamo', lambda function: function)


def constant_when_compiled(function: Function) -> Function:
    r"""As :func:`torch.compiler.assume_constant_result`, which would import
    the compiler: that runs the function as it traces, and breaks no graph.
    """
    vars(function)['_dynamo_marked_constant'] = True
    return function


def why_not_compilable(*tensors: Any) -> str | None:
    r"""Says why a graph that is being made must hold plain operations only."""
    if not torch.compiler.is_dynamo_compiling():
        return 'the call is being exported'
    reason = _why_graph_is_plain()
    if reason:
        return reason
    for tensor in tensors:
        if (type(tensor) not in (Tensor, Parameter) or tensor.is_sparse
                or tensor.is_nested):
            return SUBCLASS
        if tensor.device.type not in ('cpu', 'cuda', 'mps'):
            return DEVICE
    return None


@constant_when_compiled
@or_else(MISSING)
def _why_graph_is_plain() -> str:
    if missing:
        return MISSING
    is_exporting = getattr(torch.compiler, 'is_exporting', bool)  # From 2.7.
    if _traced_graph().export or is_exporting():
        return 'the call is being exported'
    return TRANSFORM if is_transformed() else ''


@constant_when_compiled
@or_else(False)
def masks_break_graph() -> bool:
    r"""Whether the compiler cannot follow a size that depends on values."""
    shapes = _traced_graph().shape_env
    return shapes is not None and not shapes.allow_dynamic_output_shape_ops


@_disable
def call_outside_graph(function: Callable, *args: Any) -> Any:
    return function(*args)


def call_uncompiled(function: Callable, *args: Any) -> Any:
    r"""The same, but it never imports the compiler, which takes a second."""
    if 'torch._dynamo' in sys.modules:
        return call_outside_graph(function, *args)
    return function(*args)


def holds_for_all_sizes(condition: bool) -> bool:
    r"""Whether it holds with no guard, whose failure would compile again."""
    return condition is True  # To the compiler, a symbolic one never is.


def holds_for_these_sizes(value: bool) -> bool:
    r"""Whether it holds. It does not if the sizes are known only later."""
    if torch.compiler.is_compiling() and _traced_value() < 0:
        return False
    return True if value else False  # The compiler of 2.5 has no `bool`.


def expected_size(value: int) -> int:
    r"""Returns a size in the call that is being compiled, with no guard. For
    one that is known only later, the longest index of that call stands in.
    """
    if not torch.compiler.is_compiling():
        return value
    size = _traced_value()
    return size if size >= 0 else _longest_traced_index()


@constant_when_compiled
@or_else(-1)
def _traced_value() -> int:
    r"""Returns the caller's :obj:`value`, or -1 if it is known only later."""
    value = _traced_graph().current_tx.symbolic_locals['value'].realize()
    if value.is_python_constant():
        return int(value.as_python_constant())
    symbol = value.sym_num.node
    known = symbol.expr if not symbol.expr.free_symbols else symbol.hint
    if known is None:
        return -1
    return int(bool(known) if symbol.pytype is bool else known)


@constant_when_compiled
@or_else(0)
def _longest_traced_index() -> int:
    given = [argument.example for argument in _traced_graph().graphargs]
    return max((max(x.shape, default=0) for x in given
                if isinstance(x, Tensor) and not x.is_floating_point()),
               default=0)


def _traced_graph() -> Any:
    from torch._dynamo.symbolic_convert import InstructionTranslator

    return InstructionTranslator.current_tx().output


def is_exporting() -> bool:
    r"""Whether :func:`torch.export.export` is tracing the call."""
    if not torch.jit.is_scripting():
        if hasattr(torch.compiler, 'is_exporting'):  # From 2.7.
            return torch.compiler.is_exporting()
        return (torch.compiler.is_compiling()
                and not torch.compiler.is_dynamo_compiling())
    return False


def as_size(count: Tensor, at_least: int) -> int:
    r"""Returns a size that is known only when the program runs."""
    size: Any = count.item()
    torch._check(size >= at_least)
    return size


def check_at_run_time(condition: bool) -> None:
    r"""Takes a condition on sizes that export cannot decide."""
    if not torch.jit.is_scripting():
        torch._check(condition)
