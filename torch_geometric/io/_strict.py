r"""Loads pickles as data: a file may name tensors, arrays, sparse matrices,
plain containers and graphs, and can call nothing else.
"""
import enum
import functools
import importlib
import io
import pickle
import sys
import types
import warnings
import zipfile
from collections.abc import Callable
from typing import IO, Any, ClassVar

import numpy as np
import torch

from torch_geometric import _safe_arrays

# Gives what a further name stands for, or `None`.
Resolver = Callable[[str, str], Any]

_PYTHON_2 = {'__builtin__': 'builtins', 'copy_reg': 'copyreg'}
_PLAIN = {
    'builtins': 'bool bytearray bytes complex dict float frozenset int list '
    'object range set slice str tuple',
    'collections': 'Counter OrderedDict defaultdict deque',
    'copyreg': '_reconstructor',
    'datetime': 'date datetime time timedelta timezone',
    'torch': 'Size Tensor device',
    'torch._tensor': '_rebuild_from_type_v2',
    'torch.nn.parameter': 'Parameter',
    'torch.serialization': '_get_layout',
    'torch_geometric.data.batch': 'DynamicInheritanceGetter',
    'torch_geometric.loader.cluster': 'Partition',
    'torch_sparse.storage': 'SparseStorage',
    'torch_sparse.tensor': 'SparseTensor',
}
_SPARSE = {
    f'{layout}_{kind}'
    for layout in ('bsr', 'coo', 'csc', 'csr', 'dia', 'dok', 'lil')
    for kind in ('matrix', 'array')
}
_TORCH_VALUES = (torch.dtype, torch.layout, torch.qscheme, torch.memory_format,
                 type(torch.FloatTensor))


class CodeInDataError(pickle.UnpicklingError):
    pass


def load_pickle(file: IO[bytes], encoding: str = 'ASCII',
                also: Resolver | None = None) -> Any:
    return _Unpickler(file, also, _name(file), encoding=encoding).load()


def load_torch(file: IO[bytes], map_location: Any = None,
               also: Resolver | None = None, name: Any = None) -> Any:
    start = file.tell()
    try:  # PyTorch also refuses the formats that are programs.
        with warnings.catch_warnings():
            warnings.filterwarnings('ignore', 'Detected pickle protocol')
            return torch.load(file, map_location, weights_only=True)
    except pickle.UnpicklingError:  # It knows fewer kinds of data.
        file.seek(start)

    class Unpickler(_Unpickler):
        def __init__(self, stream: IO[bytes], **options: Any) -> None:
            super().__init__(stream, also, name or _name(file), **options)

    module = types.ModuleType(__name__)
    vars(module).update(
        Unpickler=Unpickler,
        load=lambda stream, **options: Unpickler(stream, **options).load())
    return torch.load(file, map_location, module, weights_only=False)


def load_numpy(path: str) -> Any:
    r"""Reads an array, or a dictionary of them, also of plain objects."""
    with open(path, 'rb') as file:
        if file.read(2) != b'PK':
            return _read_array(file)
        with zipfile.ZipFile(file) as archive:
            return {
                name.removesuffix('.npy'): _read_array(archive.open(name))
                for name in archive.namelist()
            }


def _read_array(file: IO[bytes]) -> Any:
    npy = np.lib.format
    file.seek(0)
    if file.read(len(npy.MAGIC_PREFIX)) != npy.MAGIC_PREFIX:
        file.seek(0)
        return load_pickle(file)
    file.seek(0)
    read_header = (npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0)
                   else npy.read_array_header_2_0)
    if read_header(file)[2].hasobject:
        return load_pickle(file)
    file.seek(0)
    return npy.read_array(file)


def _name(file: Any) -> Any:
    return getattr(file, 'path', None) or getattr(file, 'name', 'The file')


class _Unpickler(pickle._Unpickler):  # The one in C cannot check a state.
    dispatch: ClassVar[Any] = dict(pickle._Unpickler.dispatch)
    _build = dispatch[pickle.BUILD[0]]
    stack: list[Any]

    def __init__(self, file: IO[bytes], also: Resolver | None, name: Any,
                 **options: Any) -> None:
        super().__init__(file, **options)
        self._also, self._name = also, name

    def find_class(self, module: str, name: str) -> Any:
        module = _PYTHON_2.get(module, module)
        found = self._also(module, name) if self._also else None
        found = _resolve(module, name) if found is None else found
        if found is None:
            raise CodeInDataError(
                f"{self._name} names '{module}.{name}', which could run code, "
                f"so it was not loaded. If you trust the file, call "
                f"'torch.serialization.add_safe_globals([{name}])' first")
        return found

    def load_build(self) -> None:
        target, state = self.stack[-2:]
        if isinstance(target, np.dtype):
            if target.hasobject:  # A forged state would make bytes addresses.
                self.stack.pop()
                return
            is_sound = state[2:5] == (None, ) * 3 and not state[7] & 0b111
        else:
            is_sound = not isinstance(target, (type, types.FunctionType))
        if not is_sound:
            raise CodeInDataError(f"{self._name} would change {target!r}, so "
                                  f"it was not loaded")
        self._build()

    dispatch[pickle.BUILD[0]] = load_build


def _resolve(module: str, name: str) -> Any:
    full_name = f'{module}.{name}'
    if full_name in _STAND_INS:
        return _STAND_INS[full_name]
    if name in _PLAIN.get(module, '').split():
        return getattr(importlib.import_module(module), name)
    if f'{module}.'.startswith('scipy.sparse.') and name in _SPARSE:
        return getattr(importlib.import_module('scipy.sparse'), name)

    value: Any
    for allowed in torch.serialization.get_safe_globals():
        value, alias = allowed if type(allowed) is tuple else (allowed, None)
        if full_name == (alias or f'{value.__module__}.{value.__qualname__}'):
            return value

    value = vars(sys.modules.get(module, types)).get(name)  # Imports nothing.
    if module == 'torch._utils' and name.startswith('_rebuild_'):
        return value
    if module == 'torch' and isinstance(value, _TORCH_VALUES):
        return value
    if isinstance(value, type) and issubclass(value, _graph_classes()):
        return value
    return None


@functools.cache
def _graph_classes() -> tuple[type, ...]:
    from torch_geometric.data.data import BaseData
    from torch_geometric.data.graph_store import EdgeLayout
    return BaseData, EdgeLayout


def _dtype(name: Any, *options: Any) -> np.dtype:
    if name in ('O4', 'O8'):
        return np.dtype(object)
    return _safe_arrays.NAMES['numpy.dtype'](name)


def _encode(text: str, encoding: str) -> bytes:
    return text.encode('latin1')  # How protocol 2 spells bytes.


def _enum_member(cls: Any, name: str) -> Any:
    if not isinstance(cls, enum.EnumMeta):
        raise CodeInDataError(f"The file asks for '{name}' of {cls!r}, which "
                              f"could run code, so it was not loaded")
    return cls[name]


def _matrix(*_: Any) -> np.ndarray:
    raise CodeInDataError("A file may not call 'numpy.matrix'")


_STAND_INS: dict[str, Any] = {
    **_safe_arrays.NAMES,
    '_codecs.encode': _encode,
    'builtins.getattr': _enum_member,
    'builtins.long': int,
    'builtins.unicode': str,
    'numpy.dtype': _dtype,
    'numpy.matrix': _matrix,  # It opens as a plain array.
    'numpy.matrixlib.defmatrix.matrix': _matrix,
    'torch.storage._load_from_bytes':
    lambda data: load_torch(io.BytesIO(data)),
}
