r"""What a fused form can do, and the decorator that puts it on a method."""
import dataclasses
import inspect
from collections.abc import Callable
from typing import Any, TypeVar

from torch import Tensor

Method = TypeVar('Method', bound=Callable)


@dataclasses.dataclass
class Spec:
    r"""The :attr:`form` takes the layer, its :class:`Edges` and the method's
    arguments, where those that end in :obj:`_i` or :obj:`_j` still have a row
    for each node. That of :meth:`message` also aggregates. For input that it
    does not cover, it returns :obj:`None` before any side effect.
    """
    form: Callable[..., Tensor | None]
    # "mirror" is written for one method of this package, "declared" is a
    # user's word, and "recognized" is proved from the method's code.
    origin: str = 'mirror'
    is_spmm: bool = False
    has_heads: bool = False  # The layer's `heads` counts them.
    # What is known of the call of `reduce_messages`, if any aggregation goes.
    reduces: tuple[tuple[str, Any], ...] | None = None
    # For a sum that needs no sort. In place of the layer and its `Edges`, it
    # takes the `edge_index`, the row of the sources and the number of targets.
    unsorted_form: Callable[..., Tensor | None] | None = None
    has_shift: bool = False  # Whether a row for each edge may be added.
    # Takes the layer, the number of edges and the method's arguments. Returns
    # those of the forms, or `None` before the edges are sorted in vain.
    terms: Callable[..., dict[str, Any] | None] | None = None
    names: tuple[str, ...] = ()
    method: Any = None  # `functools.wraps` copies a spec to another.


def described(**traits: Any) -> Callable[[Callable], Spec]:
    return lambda form: Spec(form, **traits)


def fused_as(spec: Spec) -> Callable[[Method], Method]:
    def mark(method: Method) -> Method:
        names = tuple(inspect.signature(method).parameters)[1:]
        vars(method)['_fusion'] = dataclasses.replace(spec, names=names,
                                                      method=method)
        return method

    return mark
