r"""Maps files into memory, and lets other processes map them too.

A worker that is not forked is sent its loader as a pickle. An array or a
tensor on a file then travels as its place in that file, and not as a copy.
"""
import itertools
import mmap
import os
import sys
import weakref
from multiprocessing.reduction import ForkingPickler
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.multiprocessing.reductions import reduce_storage

_MIN_BYTES = 2**18  # Below this, a copy is cheaper than the search.
_NO_RESERVE = getattr(mmap, 'MAP_NORESERVE',
                      0x4000 * (sys.platform == 'linux'))


class Region(NamedTuple):
    path: str
    inode: int
    offset: int  # In the file, of the first byte.
    is_shared: bool  # Whether a write reaches the file.


_OURS: 'weakref.WeakKeyDictionary[mmap.mmap, tuple[int, Region]]' = (
    weakref.WeakKeyDictionary())


def map_file(path: str, is_shared: bool = False) -> np.ndarray:
    r"""Returns the file's bytes. Unless they are shared, a write to them
    stays in this process, where a read-only mapping would crash it.
    """
    with open(path, 'r+b' if is_shared else 'rb') as file:
        state = os.fstat(file.fileno())
        if state.st_size == 0:
            return np.empty(0, np.uint8)
        if is_shared or os.name != 'posix':
            access = mmap.ACCESS_WRITE if is_shared else mmap.ACCESS_COPY
            memory = mmap.mmap(file.fileno(), 0, access=access)
        else:  # The file may be larger than memory and swap.
            memory = mmap.mmap(file.fileno(), 0,
                               mmap.MAP_PRIVATE | _NO_RESERVE)
    data = np.frombuffer(memory, np.uint8)
    _OURS[memory] = data.ctypes.data, Region(os.path.abspath(path),
                                             state.st_ino, 0, is_shared)
    return data


def create_file(path: str, size: int) -> None:
    r"""A mapping that meets a full disk ends its process, so the room is
    taken first.
    """
    with open(path, 'wb') as file:
        file.truncate(size)
        if size > 0 and hasattr(os, 'posix_fallocate'):
            os.posix_fallocate(file.fileno(), 0, size)


def _find(address: int, size: int) -> Region | None:
    r"""Returns the place of that memory in a file that is still there."""
    for start, length, region in _mappings():
        if start <= address and address + size <= start + length:
            try:
                if os.stat(region.path).st_ino == region.inode and (
                        region.is_shared or not _was_edited(start)):
                    return region._replace(offset=region.offset + address -
                                           start)
            except OSError:
                return None
    return None


def _was_edited(start: int) -> bool:
    r"""Whether a private mapping has pages of its own. Only Linux tells."""
    if sys.platform != 'linux':
        return False
    with open('/proc/self/smaps', errors='surrogateescape') as file:
        lines = itertools.dropwhile(
            lambda line: not line.startswith(f'{start:08x}-'), file)
        own = next((x for x in lines if x.startswith('Anonymous:')), ': 0')
    return own.split()[1] != '0'


def _mappings() -> Any:
    for memory, (start, region) in list(_OURS.items()):
        yield start, len(memory), region
    if sys.platform == 'linux':  # It also knows those that others have made.
        with open('/proc/self/maps', errors='surrogateescape') as file:
            rows = [line.rstrip('\n').split(None, 5) for line in file]
        for span, rights, offset, _, inode, *path in rows:
            if path and rights[3] == 's':
                start, stop = (int(end, 16) for end in span.split('-'))
                yield start, stop - start, Region(path[0], int(inode),
                                                  int(offset, 16), 'w'
                                                  in rights)


def _reopen(region: Region) -> np.ndarray:
    if os.stat(region.path).st_ino != region.inode:
        raise RuntimeError(f"'{region.path}' was replaced while it was in "
                           f"use. Open it again")
    return map_file(region.path, region.is_shared)[region.offset:]


def _rebuild_storage(region: Region, size: int) -> torch.UntypedStorage:
    return torch.frombuffer(_reopen(region), dtype=torch.uint8,
                            count=size).untyped_storage()


def _reduce_storage(storage: torch.UntypedStorage) -> Any:
    size = storage.nbytes()
    if (size >= _MIN_BYTES and storage.device.type == 'cpu'
            and not storage.resizable() and not storage.is_shared()
            and (region := _find(storage.data_ptr(), size))):
        return _rebuild_storage, (region, size)
    return reduce_storage(storage)


def _rebuild_array(region: Region, *layout: Any) -> np.ndarray:
    shape, dtype, strides = layout
    return np.ndarray(shape, dtype, _reopen(region), 0, strides)


def _reduce_array(array: Any) -> Any:
    if (array.nbytes >= _MIN_BYTES and not array.flags.owndata
            and min(array.strides) >= 0 and not array.dtype.hasobject):
        span = array.itemsize + sum(
            (size - 1) * step
            for size, step in zip(array.shape, array.strides, strict=True))
        if region := _find(array.ctypes.data, span) or _of_memmap(array):
            return _rebuild_array, (region, array.shape, array.dtype,
                                    array.strides)
    return array.__reduce__()


def _of_memmap(array: Any) -> Region | None:
    r"""Where the system does not tell, NumPy's own record has to do."""
    whole = array
    while isinstance(whole.base, np.ndarray):
        whole = whole.base
    if (sys.platform == 'linux' or not isinstance(whole.base, mmap.mmap)
            or getattr(whole, 'mode', 'c') == 'c'
            or not os.path.exists(whole.filename or '')):
        return None
    offset = whole.offset + array.ctypes.data - whole.ctypes.data
    return Region(os.fspath(whole.filename),
                  os.stat(whole.filename).st_ino, offset, whole.mode != 'r')


def _rebuild_generator(device: torch.device, state: list) -> torch.Generator:
    return torch.Generator(device).set_state(
        torch.tensor(state, dtype=torch.uint8, device='cpu'))


def _reduce_generator(generator: torch.Generator) -> Any:
    # As a tensor, its state would be freed before the worker maps it.
    return _rebuild_generator, (generator.device,
                                generator.get_state().tolist())


def send_mappings_by_name() -> None:
    ForkingPickler.register(torch.Generator, _reduce_generator)
    ForkingPickler.register(torch.UntypedStorage, _reduce_storage)
    ForkingPickler.register(np.memmap, _reduce_array)
    ForkingPickler.register(np.ndarray, _reduce_array)
