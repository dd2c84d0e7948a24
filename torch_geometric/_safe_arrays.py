r"""Stand-ins for the names that a pickle of a NumPy array calls.

NumPy's own would let a file make an array of objects from raw bytes, and so
name any address. These make arrays of numbers and strings alone.
"""
import pickle
from typing import Any

import numpy as np

_KINDS = '?bBhHiIlLqQefdFDSUMm'
CLASSES: set[type] = {np.ndarray, *(type(np.dtype(kind)) for kind in _KINDS)}


class _Array(np.ndarray):
    def __new__(cls, *args: Any) -> '_Array':
        raise pickle.UnpicklingError("A file may not call 'numpy.ndarray'")


def _dtype(name: Any, *options: Any) -> np.dtype:
    if not isinstance(name, str) or type(np.dtype(name)) not in CLASSES:
        raise pickle.UnpicklingError(
            f"The file holds an array of {name!r}, and only arrays of numbers "
            f"and strings are data. If you trust the file, load it with "
            f"'weights_only=False'")
    return np.dtype(name, copy=True)


def _empty_array(*_: Any) -> np.ndarray:
    return np.empty(0)  # Its state follows.


def _scalar(dtype: np.dtype, data: bytes) -> Any:
    return np.frombuffer(data, dtype, 1)[0] if data else dtype.type()


def _from_buffer(data: bytes, dtype: np.dtype, shape: tuple,
                 order: Any) -> np.ndarray:
    return np.frombuffer(data, dtype).reshape(shape, order=order)


NAMES: dict[str, Any] = {
    'numpy.ndarray': _Array,
    'numpy.dtype': _dtype,
    **{
        f'numpy.{core}.{name}': function
        for core in ('core', '_core')
        for name, function in {
            'multiarray._reconstruct': _empty_array,
            'multiarray.scalar': _scalar,
            'numeric._frombuffer': _from_buffer,
        }.items()
    },
}
