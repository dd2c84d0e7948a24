r"""Keeps what an :class:`Index` or an :class:`EdgeIndex` knows of its values
true, when they are changed in place.
"""
import functools
import weakref
from collections.abc import Callable
from typing import Any

from torch import Tensor
from torch.utils.weak import WeakIdKeyDictionary

from torch_geometric._runtime import is_eager, viewed_tensor, written

# These work out their own sizes.
_SHIFTS = ('aten.add_.Tensor', 'aten.sub_.Tensor')
# PyTorch knows only the first tensor of a chain of views.
_OWNERS = WeakIdKeyDictionary()


def follows_writes(dispatch: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(dispatch)
    def wrapper(cls: type, func: Any, types: Any, args: tuple = (),
                kwargs: dict[str, Any] | None = None) -> Any:
        out = dispatch(cls, func, types, args, kwargs)
        for tensor in written(func, args, kwargs or {}):
            after_write(tensor, is_shift=str(func) in _SHIFTS)
        return out

    return wrapper


def note_row(row: Tensor, edge_index: Tensor) -> None:
    if viewed_tensor(edge_index) is not None:
        _OWNERS[row] = weakref.ref(edge_index)


def after_write(tensor: Tensor, is_shift: bool = False) -> None:
    if not is_shift:
        _review(tensor)
    _review(viewed_tensor(tensor))
    if tensor in _OWNERS:
        _review(_OWNERS[tensor]())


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
