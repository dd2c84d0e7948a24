r"""Marks a method as having a fused form, which gathers none of its inputs.

A :meth:`message` with no marker gets one if its code proves it a weighted
copy.
"""
import functools
import inspect
from collections.abc import Callable
from types import CodeType, FunctionType
from typing import TYPE_CHECKING, Any, TypeVar

import torch
from torch import Tensor

from torch_geometric._runtime import constant_when_compiled
from torch_geometric.nn.conv.fusion.broadcasts import RecognizedCopies
from torch_geometric.nn.conv.fusion.bytecode import Unproven
from torch_geometric.nn.conv.fusion.recognition import FUNCTIONS, Proof, prove

if TYPE_CHECKING:
    from torch_geometric.nn.conv import MessagePassing

Method = TypeVar('Method', bound=Callable)

# It takes the layer, its `Edges` and the method's arguments, where those that
# end in `_i` or `_j` still have a row for each node. The fused form of
# `message` also aggregates. For input that it does not cover, it returns
# `None` before any side effect.
FusedForm = Callable[..., Tensor | None]

_OF_PYTORCH = {name: getattr(torch, name) for name in FUNCTIONS}


class Marker:
    def __init__(self, method: Callable, form: FusedForm,
                 names: tuple[str, ...]) -> None:
        self.method = method  # `functools.wraps` copies a marker to another.
        self.form, self.names = form, names
        self.is_recognized = isinstance(form, RecognizedCopies)

    def may_cover(self, layer: 'MessagePassing', num_edges: int,
                  arguments: dict[str, Any]) -> bool:
        r"""Whether the form is worth sorting the edges for. A recognized
        :obj:`x_j * w` often has a weight for each channel.
        """
        return (not isinstance(self.form, RecognizedCopies)
                or self.form.match(layer, num_edges, arguments) is not None)


def fused_as(form: FusedForm) -> Callable[[Method], Method]:
    def mark(method: Method) -> Method:
        names = tuple(inspect.signature(method).parameters)[1:]
        vars(method)['_fusion'] = Marker(method, form, names)
        return method

    return mark


def find_marker(cls: type, name: str) -> Marker | None:
    method = getattr(cls, name)
    marker = getattr(method, '_fusion', None)
    if marker is not None and marker.method is method:
        return marker
    proof = _recognize(method) if name == 'message' else ''
    if isinstance(proof, str):
        return None
    return Marker(method, RecognizedCopies(proof[0], proof[1]), proof[0])


def why_unmarked(cls: type, name: str) -> str:
    r"""Says why :func:`find_marker` finds none."""
    reason = _recognize(getattr(cls, name)) if name == 'message' else None
    cause = f', which {reason}' if isinstance(reason, str) else ''
    return f'overrides `{name}`{cause}'


def _recognize(method: Any) -> Proof | str:
    if not isinstance(method, FunctionType):
        return 'is no plain function'
    return _recognize_function(method)


@constant_when_compiled
def _recognize_function(method: FunctionType) -> Proof | str:
    # Its signature, by which the layer picks arguments, is not its code's.
    if '__wrapped__' in vars(method) or '__signature__' in vars(method):
        return 'is wrapped by a decorator'
    proof = _read(method.__code__)
    if isinstance(proof, str):
        return proof
    for module, name in proof[2]:  # A global can be bound anew at any time.
        if (method.__globals__.get(module) is not torch
                or getattr(torch, name) is not _OF_PYTORCH[name]):
            return f"calls `{module}.{name}`, which is not PyTorch's"
    return proof


@functools.lru_cache(maxsize=1024)
def _read(code: CodeType) -> Proof | str:
    try:
        return prove(code)
    except Unproven as error:
        return str(error)
