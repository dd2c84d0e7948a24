r"""A tensor's memory, views and edits, and PyTorch's private kernels."""
import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import Parameter

from .eager import tracking_views
from .private import find, or_else

_HAS_VERSION = find('torch:Tensor._version') is not None
_LOOKS = itertools.count()
_is_view = find('torch:Tensor._is_view')
_is_zero = find('torch:Tensor._is_zerotensor', lambda tensor: False)
_values = find('torch:Tensor._values', Tensor.values)
_nnz = find('torch:Tensor._nnz', lambda matrix: len(_values(matrix)))
_unsafe_view = find('torch:ops.aten._unsafe_view.default')
_no_overrides = find('torch:_C.DisableTorchFunctionSubclass')
_assert_async = find('torch:_assert_async')
_foreach_add = find('torch:_foreach_add')
_sparse_reduce = find('torch:ops.aten._sparse_mm_reduce_impl')


def in_memory(tensor: Tensor) -> Tensor:
    r"""Returns a plain tensor whose memory holds its values, or raises. All
    code that reads through an address gets its tensors from here.

    A wrapper such as an :class:`Index` has no memory of its own, nor has a
    gradient that autograd knows to be zero. A negated view has other values.
    """
    if type(tensor) is not Tensor and type(tensor) is not Parameter:
        tensor = _unwrapped(tensor)
    room: Any
    try:
        address = tensor.data_ptr()
    except RuntimeError:  # One that `torch.func` has left behind is wrapped.
        tensor = tensor.detach()
        address = tensor.data_ptr()  # It raises again for a sparse tensor.
    if address == 0:
        if _is_zero(tensor):
            return torch.zeros(tensor.shape, dtype=tensor.dtype,
                               device=tensor.device)
        room = 0
    else:
        room = (tensor.untyped_storage().nbytes() // tensor.itemsize -
                tensor.storage_offset())
    needed = tensor.numel()
    if needed > 0 and not tensor.is_contiguous():
        needed = 1 + sum(
            (size - 1) * step
            for size, step in zip(tensor.shape, tensor.stride(), strict=True))
    if needed > max(room, 0):
        raise RuntimeError(
            f"A tensor of shape {list(tensor.shape)} has no memory for its "
            f"values. Was its storage freed or resized?")
    return tensor.resolve_neg() if tensor.is_neg() else tensor


def _unwrapped(tensor: Tensor) -> Tensor:
    if hasattr(tensor, 'as_tensor'):  # An `Index` or an `EdgeIndex`.
        return tensor.as_tensor()
    if hasattr(tensor, '__tensor_flatten__'):
        raise TypeError(f"A '{type(tensor).__name__}' has no memory of its "
                        f"own. Pass a plain tensor")
    return tensor.as_subclass(Tensor)


def as_array(tensor: Tensor) -> np.ndarray:
    r"""Returns an array to read, on the memory of a tensor on the CPU.

    After :meth:`torch.Tensor.numpy`, a tensor can never be resized.
    """
    return np.from_dlpack(in_memory(tensor))


def standalone(out: Tensor) -> Tensor:
    r"""Returns a new result as a tensor that is no view.

    A view cannot be detached in place, nor edited in another grad mode than
    its own. Backward must not need the tensor that :obj:`out` views.
    """
    out = out.contiguous()
    if _unsafe_view is None or _is_view is None:
        return out.clone()
    if torch.compiler.is_compiling() or _is_view(out):
        return _unsafe_view(out, out.shape)
    return out


def default_device() -> torch.device:
    try:
        return torch.get_default_device()
    except AttributeError:  # PyTorch 2.5, after `set_default_device(None)`.
        return torch.device('cpu')


def assert_on_device(condition: Tensor, message: str) -> None:
    r"""CUDA raises at a later call, so the host need not wait."""
    _assert_async(condition, message)


def count_edits(tensor: Tensor) -> int:
    r"""Where PyTorch does not tell, each look finds a new edit."""
    return tensor._version if _HAS_VERSION else next(_LOOKS)


def counted_view(base: Tensor, view: Tensor) -> Tensor:
    r"""Makes a view again, so that it shares the count of its base's edits.
    Inside a wrapper's dispatch, views do not.
    """
    if base.untyped_storage() is not view.untyped_storage():
        return view  # A copy, after all.
    with tracking_views():
        return base.as_strided(view.shape, view.stride(),
                               view.storage_offset())


def count_entries(matrix: Tensor) -> int:
    return _nnz(matrix)


def stored_values(matrix: Tensor) -> Tensor:
    r"""Returns the values of a COO matrix, coalesced or not."""
    return _values(matrix)


def add_to_each(tensors: list[Tensor], numbers: list[int]) -> list[Tensor]:
    if _foreach_add is None:
        return [x + n for x, n in zip(tensors, numbers, strict=True)]
    return list(_foreach_add(tensors, numbers))


def reduce_with_winners(matrix: Tensor, x: Tensor,
                        reduce: str) -> tuple[Tensor, Tensor]:
    r"""Returns the extreme of each row of a product with a CSR matrix. If
    :obj:`x` expects a gradient, the entries that won come with it.
    """
    with torch.enable_grad():
        return _sparse_reduce(matrix, x, reduce)


def leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, tuple | list):
        for item in value:
            yield from leaves(item)
    else:
        yield value


@or_else([])
def written(func: Any, args: tuple, kwargs: dict[str, Any]) -> list[Tensor]:
    r"""Returns the arguments that the operation changes in place."""
    if not func._schema.is_mutable:
        return []
    values = [
        args[i] if i < len(args) else kwargs.get(argument.name)
        for i, argument in enumerate(func._schema.arguments)
        if argument.alias_info is not None and argument.alias_info.is_write
    ]
    return [value for value in leaves(values) if isinstance(value, Tensor)]


def call_without_overrides(function: Any, *args: Any, **kwargs: Any) -> Any:
    r"""Calls it without asking an argument's :obj:`__torch_function__`."""
    with _no_overrides():
        return function(*args, **kwargs)
