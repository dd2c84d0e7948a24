r"""The one way into the native core. `csrc/common/abi.h` is its other side.

A call is a list of 64-bit words, which the core reads as a struct. A tensor or
a block of numbers stands in it for its address, so it lives through the call.
"""
import array
import ctypes
import math
import os
import sys
import threading
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from torch_geometric._torch import in_memory, openmp_entry

Words = list[Any]

VERSION = 3
_FILE = 'core.dll' if sys.platform == 'win32' else 'core.so'
_BAD_INPUT, _NO_MEMORY, _INTERRUPTED, _OTHER_BUILD = range(1, 5)
_SLOW_TO_FILL, _LARGE = 2**17, 2**22  # In bytes.
_STALE = 'the native core is of another build. Install the package again'


def _load() -> ctypes.PyDLL:
    path = Path(__file__).with_name(_FILE)
    if not path.exists():
        raise ImportError('this installation was built without it')
    try:  # The core releases the GIL itself, and takes it to look for Ctrl-C.
        core = ctypes.PyDLL(str(path))
    except OSError as error:
        raise ImportError(str(error)) from error
    if not hasattr(core, 'pyg_set_python'):
        raise ImportError(_STALE)
    return core


def pack(words: Words) -> array.array:
    r"""The caller keeps the words alive for as long as the result."""
    # Small batches call often, so the common words take no further call.
    return array.array('q', [
        word if type(word) is int else
        word.data_ptr() if type(word) is Tensor else _as_number(word)
        for word in words
    ])


def _as_number(word: Any) -> int:
    if isinstance(word, array.array):
        return word.buffer_info()[0]
    return word.data_ptr() if isinstance(word, Tensor) else word


def call(function: str, words: Words) -> None:
    block = pack(words)
    address, length = block.buffer_info()
    is_main = threading.get_ident() == threading.main_thread().ident
    status = getattr(_CORE, function)(ctypes.c_void_p(address), 8 * length,
                                      VERSION, is_main)
    if status == _NO_MEMORY:
        raise MemoryError('The result does not fit into memory. Ask for fewer '
                          'neighbors, or use smaller batches')
    if status == _BAD_INPUT:
        raise IndexError('The graph holds an index or a weight that is out of '
                         'range. Was it edited while it was in use?')
    if status != 0:  # For a signal, `ctypes` has raised already.
        raise ImportError(_STALE)


def take(shapes: Iterable[int | tuple[int, ...]]) -> list[Tensor]:
    r"""Returns the results that the last call of this thread has left."""
    outputs = [torch.empty(x, dtype=torch.long, device='cpu') for x in shapes]
    words = [word for x in outputs for word in (x, x.numel())]
    call('pyg_take', [pack(words), len(outputs)])
    return outputs


def _dense(tensor: Tensor, *dtypes: torch.dtype) -> Tensor:
    if not tensor.is_cpu or tensor.dtype not in dtypes:
        raise TypeError(f"The native core needs one of {dtypes} on the CPU "
                        f"(got '{tensor.dtype}' on '{tensor.device}')")
    tensor = in_memory(tensor)
    if tensor.is_contiguous():
        return tensor
    return new_output(tensor, *tensor.shape).copy_(tensor)


def describe(tensor: Tensor | None, dtype: torch.dtype = torch.long) -> Words:
    r"""An `Array`."""
    return [0, 0] if tensor is None else [
        _dense(tensor, dtype), tensor.numel()
    ]


def describe_index(tensor: Tensor | None) -> Words:
    r"""An `Index`."""
    if tensor is None:
        return [0, 0, 0]
    return [
        _dense(tensor, torch.int32, torch.int64),
        tensor.numel(), tensor.itemsize
    ]


def describe_points(tensor: Tensor) -> Words:
    r"""A `Points`."""
    return [
        _dense(tensor, torch.float32, torch.float64),
        tensor.numel(), tensor.itemsize
    ]


def describe_block(block: array.array, count: int | None = None) -> Words:
    r"""An `Array` of numbers, or of :obj:`count` structs."""
    return [block, len(block) if count is None else count]


def tables(*tensors: Tensor | None) -> Words:
    r"""A `Table` for each, with a row for each entry of its first axis."""
    words: Words = []
    for tensor in tensors:
        if tensor is None:
            words += (0, 0, 0, 0)
        else:
            rows, *rest = tensor.shape
            words += (_dense(tensor, torch.float32, torch.float64), rows,
                      math.prod(rest), tensor.itemsize)
    return words


def new_table(like: Tensor, rows: int, width: int,
              is_wanted: bool = True) -> tuple[Any, Words]:
    r"""Returns a new matrix and its `Table`, which needs no check."""
    if not is_wanted:
        return None, [0, 0, 0, 0]
    out = new_output(like, rows, width)
    return out, [out, rows, width, out.itemsize]


def new_output(like: Tensor, *shape: int,
               dtype: torch.dtype | None = None) -> Tensor:
    size = math.prod(shape) * (dtype or like).itemsize
    if size >= _SLOW_TO_FILL and torch.are_deterministic_algorithms_enabled():
        # The flag makes `new_empty` write NaN everywhere.
        memory = torch.UntypedStorage(size, device='cpu')
        out = like.new_empty(0, dtype=dtype).set_(memory).resize_(shape)
    else:
        out = like.new_empty(shape, dtype=dtype)
    if size >= _LARGE:
        call('pyg_use_large_pages', [out, size])
    return out


def new_index(*size: int) -> Tensor:
    return torch.empty(size, dtype=torch.long, device='cpu')


_CORE = _load()
call('pyg_set_python', [
    ctypes.cast(getattr(ctypes.pythonapi, name), ctypes.c_void_p).value
    for name in ('PyEval_SaveThread', 'PyEval_RestoreThread',
                 'PyErr_CheckSignals')
])
call('pyg_borrow_threads', [openmp_entry()])
if hasattr(os, 'register_at_fork'):
    os.register_at_fork(after_in_child=lambda: call('pyg_borrow_threads', [0]))
