"""The methods of a `SparseTensor` that TorchScript cannot compile.

Without the real package, `ToSparseTensor` gives a matrix of PyTorch's. Scripts
that were written for that find its attributes and functions here too.
"""
import copy
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .storage import get_layout

_OF_CSR = {
    'col_indices', 'crow_indices', 'is_sparse', 'is_sparse_csr', 'layout',
    'ndim', 'to_sparse', 'to_sparse_coo', 'to_sparse_csc', 'to_sparse_csr',
    'transpose', 'values', '_nnz'
}
_OF_COO = {'indices', '_indices', '_values'}


class _Device(str):
    """PyTorch takes a string for a device, and allows no subclass of one."""
    def __call__(self) -> torch.device:
        return torch.device(str(self))

    def __eq__(self, other: object) -> bool:
        return str(self) == str(other)

    __hash__ = str.__hash__
    type = property(lambda self: self().type)
    index = property(lambda self: self().index)  # type: ignore[assignment]


class _Value:
    def __init__(self, value: Any) -> None:
        self.value = value

    def __call__(self) -> Any:
        return self.value

    def __bool__(self) -> bool:
        return bool(self.value)

    def __eq__(self, other: object) -> bool:
        return self.value == other

    def __repr__(self) -> str:
        return repr(self.value)


class _MethodAndAttribute:
    def __init__(self, method: Callable) -> None:
        self.method = method

    def __get__(self, matrix: Any, cls: type) -> Any:
        if matrix is None:
            return self.method
        value = self.method(matrix)
        is_device = isinstance(
            value, torch.device) and not torch.compiler.is_compiling()
        return _Device(value) if is_device else _Value(value)


def also_an_attribute(method: Any) -> Any:
    """It is a method of a `SparseTensor`, and an attribute of a tensor."""
    return _MethodAndAttribute(method)


class PythonMethods:
    """The package adds its functions to these."""
    @classmethod
    def _holding(cls, storage: Any) -> Any:
        out: Any = object.__new__(cls)
        out.storage = storage.copy() if torch.compiler.is_compiling(
        ) else copy.copy(storage)
        return out

    def to(self: Any, *args: Any, **kwargs: Any) -> Any:
        like = self.storage._col.new_empty(0, dtype=self.dtype()).to(
            *args, **kwargs)
        non_blocking = kwargs.get('non_blocking', False)
        return self.type(like.dtype).to_device(like.device, non_blocking)

    def cuda(self: Any, device: Any = None, non_blocking: bool = False) -> Any:
        return self.device_as(torch.empty(0).cuda(device), non_blocking)

    def pin_memory(self: Any) -> Any:
        return self.from_storage(self.storage.pin_memory())

    def is_pinned(self: Any) -> bool:
        return self.storage.is_pinned()

    def share_memory_(self: Any) -> Any:
        self.storage.share_memory_()
        return self

    def is_shared(self: Any) -> bool:
        return self.storage.is_shared()

    @classmethod
    def from_scipy(cls: Any, mat: Any, has_value: bool = True) -> Any:
        csr = mat.tocsr()
        ptr, col = (torch.tensor(x, dtype=torch.long)
                    for x in (csr.indptr, csr.indices))
        out = cls(None, ptr, col,
                  torch.tensor(csr.data) if has_value else None, csr.shape)
        if mat.format == 'csc':
            out.storage._colptr = torch.tensor(mat.indptr, dtype=torch.long)
        return out

    def to_scipy(self: Any, layout: str | None = None,
                 dtype: torch.dtype | None = None) -> Any:
        import scipy.sparse

        layout = get_layout(layout)
        full = self.set_value(self._value_or_ones(dtype), 'coo')
        first, second, value = (x.detach().cpu().numpy()
                                for x in getattr(full, layout)())
        parts = (value, (first,
                         second)) if layout == 'coo' else (value, second,
                                                           first)
        return getattr(scipy.sparse, f'{layout}_matrix')(parts, self.sizes())

    def __eq__(self: Any, other: Any) -> bool:
        return (isinstance(other, PythonMethods)
                and self.sizes() == other.sizes()
                and self.has_value() == other.has_value()
                and self._has(other.csr()))

    __hash__ = object.__hash__

    def __getitem__(self: Any, index: Any) -> Any:
        items = list(index) if isinstance(index, tuple) else [index]
        gaps = [i for i, item in enumerate(items) if item is ...]
        if len(gaps) > 1 or len(items) - len(gaps) > self.dim():
            raise IndexError(f'Too many indices for {self.dim()} dimensions')
        for i in gaps:
            items[i:i + 1] = [slice(None)] * (self.dim() - len(items) + 1)
        for dim, item in enumerate(items):
            self = self._indexed(dim, item)
        return self

    def _indexed(self: Any, dim: int, item: Any) -> Any:
        if isinstance(item, int | np.integer):
            return self.select(dim, int(item))
        if isinstance(item, slice):
            item = range(*item.indices(self.size(dim)))
            if item.step == 1:
                is_whole = len(item) == self.size(dim)
                return self.copy() if is_whole else self.narrow(
                    dim, item.start, len(item))
        key = torch.as_tensor(item, device=self.storage._col.device)
        if key.dtype == torch.bool:
            return self.masked_select(dim, key)
        if key.is_floating_point() and key.numel() > 0:
            raise IndexError(
                f"An index must hold integers (got '{key.dtype}')")
        return self.index_select(dim, torch.atleast_1d(key).long())

    def __repr__(self: Any) -> str:
        lines = [
            f'{name}={x!r}'.replace('\n', '\n    ')
            for name, x in zip(('row', 'col', 'val'), self.coo(), strict=True)
            if x is not None
        ]
        lines.append(f'size={tuple(self.sizes())}, nnz={self.nnz()}, '
                     f'density={self.density():.2%}')
        return 'SparseTensor(' + ',\n'.join(lines).replace(
            '\n', '\n' + ' ' * 13) + ')'

    @property
    def shape(self: Any) -> Any:
        return torch.Size(self.sizes())

    def _as_tensor(self: Any) -> Tensor:
        full = self.set_value(self._value_or_ones(), 'coo').coalesce()
        if self.dim() > 2:
            return full.to_torch_sparse_coo_tensor().coalesce()
        return full.to_torch_sparse_csr_tensor()

    def __getattr__(self, name: str) -> Any:
        if name in _OF_COO:
            return getattr(self._as_tensor().to_sparse_coo(), name)
        if name in _OF_CSR:
            return getattr(self._as_tensor(), name)
        raise AttributeError(
            f"'SparseTensor' object has no attribute '{name}'")

    @classmethod
    def __torch_function__(cls, func: Any, types: Any, args: tuple = (),
                           kwargs: Any = None) -> Any:
        if type(func).__name__ in ('ScriptMethod', 'ScriptFunction'):
            from torch_geometric._torch import call_without_overrides
            return call_without_overrides(func, *args, **(kwargs or {}))
        name = getattr(func, '__name__', '').strip('_')
        if name in ('add', 'mul') and len(args) == 2 and not kwargs:
            matrix, other = args if isinstance(args[0], cls) else args[::-1]
            if isinstance(other, Tensor | cls):
                return getattr(matrix, name)(other)
        if (name in ('matmul', 'mm', 'sparse_mm', 'spmm') and not kwargs
                and isinstance(args[0], cls) and isinstance(args[1], Tensor)
                and args[1].layout == torch.strided and args[1].dim() > 1
                and args[2:] in ((), ('sum', ), ('mean', ))):
            return args[0].matmul(*args[1:])

        def plain(value: Any) -> Any:
            if isinstance(value, list | tuple):
                return type(value)(map(plain, value))
            return value._as_tensor() if isinstance(value, cls) else value

        return func(*plain(args), **{
            k: plain(x)
            for k, x in (kwargs or {}).items()
        })
