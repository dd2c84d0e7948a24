r"""Finds the OpenMP threads of PyTorch, for native kernels to borrow."""
import ctypes
import os
from pathlib import Path

from .private import find

_BINARY = find('torch._C:__file__')
_FORKED_WITHOUT_EXEC = 0x40  # A flag of Linux.
_FIRST_PROCESS = os.getpid()


def openmp_entry() -> int:
    r"""Returns the address of :obj:`GOMP_parallel` in the OpenMP runtime that
    PyTorch has loaded, or zero. A forked child has none of its threads, and
    would wait for them for ever.
    """
    if _BINARY is None or _is_forked():
        return 0
    entry = getattr(ctypes.CDLL(_BINARY), 'GOMP_parallel', None)
    if entry is None:
        return 0
    return ctypes.cast(entry, ctypes.c_void_p).value or 0


def _is_forked() -> bool:
    if os.getpid() != _FIRST_PROCESS:
        return True
    try:  # The child may be the first to import this.
        fields = Path('/proc/self/stat').read_bytes().rpartition(b')')[2]
    except OSError:
        return False
    return bool(int(fields.split()[6]) & _FORKED_WITHOUT_EXEC)
