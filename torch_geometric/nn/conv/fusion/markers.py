r"""Marks a method as having a fused form, which gathers none of its inputs."""
import inspect
from collections.abc import Callable
from typing import TypeVar

from torch import Tensor

Method = TypeVar('Method', bound=Callable)

# It takes the layer, its `Edges` and the method's arguments, where those that
# end in `_i` or `_j` still have a row for each node. The fused form of
# `message` also aggregates. For input that it does not cover, it returns
# `None` before any side effect.
FusedForm = Callable[..., Tensor | None]


class Marker:
    def __init__(self, method: Callable, form: FusedForm) -> None:
        self.method = method  # `functools.wraps` copies a marker to another.
        self.form = form
        self.names = tuple(inspect.signature(method).parameters)[1:]


def fused_as(form: FusedForm) -> Callable[[Method], Method]:
    def mark(method: Method) -> Method:
        vars(method)['_fusion'] = Marker(method, form)
        return method

    return mark


def find_marker(cls: type, name: str) -> Marker | None:
    method = getattr(cls, name)
    marker = getattr(method, '_fusion', None)
    return marker if marker is not None and marker.method is method else None
