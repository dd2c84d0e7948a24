r"""Keeps what an :class:`Index` or an :class:`EdgeIndex` knows of its values
true, when they are changed in place.
"""
import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.autograd.graph import increment_version

from torch_geometric._torch import (
    count_edits,
    counted_view,
    is_eager,
    leaves,
    written,
)

# These work out their own sizes.
_SHIFTS = ('aten.add_.Tensor', 'aten.sub_.Tensor')


def follows_writes(dispatch: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(dispatch)
    def wrapper(cls: type, func: Any, types: Any, args: tuple = (),
                kwargs: dict[str, Any] | None = None) -> Any:
        for value in leaves(args):
            if isinstance(value, cls):
                _catch_up(value)
        out = dispatch(cls, func, types, args, kwargs)
        for view in leaves(out) if func.is_view else ():
            if _holds_values(view) and _holds_values(args[0]):
                view._data = counted_view(args[0]._data, view._data)
                note_edits(view, wrapper=args[0])
        edited: list[Any] = written(func, args, kwargs or {})
        for tensor in edited:
            if _holds_values(tensor) and not tensor._data.is_inference():
                increment_version(tensor._data)
            # PyTorch counts this write when the dispatch returns.
            after_write(tensor, str(func) in _SHIFTS, pending=1)
        return out

    return wrapper


def _holds_values(tensor: Any) -> bool:
    return type(getattr(tensor, '_data', None)) is Tensor


def up_to_date(method: Callable[..., Any]) -> Callable[..., Any]:
    r"""For a method that reads what is known, which a write through a view, a
    base or a plain tensor may have changed.
    """
    @functools.wraps(method)
    def wrapper(self: Any, *args: Any, **kwargs: Any) -> Any:
        if not torch.compiler.is_compiling():
            _catch_up(self)
        return method(self, *args, **kwargs)

    return wrapper


def note_edits(tensor: Any, wrapper: Any = None, pending: int = 0) -> None:
    r"""Its aliases share one count of the values, or one of the wrapper."""
    data, wrapper = tensor._data, tensor if wrapper is None else wrapper
    if _holds_values(tensor):
        inner = 0 if data.is_inference() else count_edits(data)
        outer = 0 if wrapper.is_inference() else count_edits(wrapper) + pending
        tensor._edits = (id(data), inner, outer)


def _catch_up(tensor: Any) -> None:
    seen = vars(tensor).get('_edits')
    note_edits(tensor)
    now = vars(tensor).get('_edits')
    # A copy or a pickle has other values, whose count begins anew.
    if seen != now and seen is not None and seen[0] == now[0]:
        _review(tensor)


def after_write(tensor: Any, is_shift: bool = False, pending: int = 0) -> None:
    if hasattr(tensor, '_data'):
        note_edits(tensor, pending=pending)
        if not is_shift:
            _review(tensor)


def _review(tensor: Any) -> None:
    r"""Drops the caches. The sizes and the order stay if they still hold."""
    if hasattr(tensor, '_sparse_size'):
        sizes, order = tensor.sparse_size(), tensor._sort_order
        key = tensor._data[int(tensor.is_sorted_by_col)]
        tensor._clear_metadata()
        tensor._sparse_size = tuple(map(_size_if_true, tensor._data, sizes))
        tensor._sort_order = order if order and _may_be_sorted(key) else None
    elif hasattr(tensor, '_dim_size'):
        size, is_sorted = tensor.dim_size, tensor.is_sorted
        tensor._clear_metadata()
        tensor._dim_size = _size_if_true(tensor._data, size)
        tensor._is_sorted = is_sorted and _may_be_sorted(tensor._data)


def _size_if_true(index: Tensor, size: int | None) -> int | None:
    if size is not None and is_eager(index) and (index >= size).any():
        return None
    return size


def _may_be_sorted(index: Tensor) -> bool:
    return not is_eager(index) or bool((index[:-1] <= index[1:]).all())
