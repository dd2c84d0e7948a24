r"""Loads the native core, and describes tensors to it as `core.h` reads them.

A description holds an address, so the caller keeps each tensor alive.
"""
import array
import ctypes
import os
import sys
from collections.abc import Iterable
from pathlib import Path

import torch
from torch import Tensor

from torch_geometric._runtime import openmp_entry

Words = list[int]

_FILE = 'core.dll' if sys.platform == 'win32' else 'core.so'
_BAD_INPUT, _NO_MEMORY = 1, 2


def _load() -> ctypes.CDLL:
    path = Path(__file__).with_name(_FILE)
    if not path.exists():
        raise ImportError('this installation was built without it')
    try:
        return ctypes.CDLL(str(path))  # Its calls release the GIL.
    except OSError as error:
        raise ImportError(str(error)) from error


_CORE = _load()


def call(function: str, words: Words) -> None:
    block = array.array('q', words)
    status = getattr(_CORE, function)(ctypes.c_void_p(block.buffer_info()[0]))
    if status == _NO_MEMORY:
        raise MemoryError('The result does not fit into memory. Ask for fewer '
                          'neighbors, or use smaller batches')
    if status == _BAD_INPUT:
        raise IndexError('The graph holds an index or a weight that is out of '
                         'range. Was it edited while it was in use?')


call('pyg_borrow_threads', [openmp_entry()])
if hasattr(os, 'register_at_fork'):  # A child has none of those threads.
    os.register_at_fork(after_in_child=lambda: call('pyg_borrow_threads', [0]))


def take(sizes: Iterable[int]) -> list[Tensor]:
    r"""Returns the results that the last call of this thread has left."""
    outputs = [new_index(size) for size in sizes]
    call('pyg_take', [tensor.data_ptr() for tensor in outputs])
    return outputs


def new_index(*size: int) -> Tensor:
    return torch.empty(size, dtype=torch.long, device='cpu')


def describe(tensor: Tensor | None, dtype: torch.dtype = torch.long) -> Words:
    r"""An `Array`."""
    if tensor is None:
        return [0, 0]
    if not (tensor.is_cpu and tensor.is_contiguous()
            and tensor.dtype == dtype):
        raise TypeError(f"The native core needs a contiguous '{dtype}' tensor "
                        f"on the CPU")
    return [tensor.data_ptr(), tensor.numel()]


def describe_index(tensor: Tensor) -> Words:
    r"""An `Index`."""
    dtype = torch.int32 if tensor.dtype == torch.int32 else torch.int64
    return [*describe(tensor, dtype), dtype.itemsize]


def describe_points(tensor: Tensor) -> Words:
    r"""A `Points`."""
    dtype = torch.float32 if tensor.dtype == torch.float32 else torch.float64
    return [*describe(tensor, dtype), dtype.itemsize]


def describe_block(block: array.array, count: int | None = None) -> Words:
    r"""An `Array` of numbers, or of :obj:`count` structs."""
    address, length = block.buffer_info()
    return [address, length if count is None else count]
