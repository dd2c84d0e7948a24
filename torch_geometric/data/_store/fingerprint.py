r"""Describes a value by digests of its parts, alike in every process."""
import enum
import functools
import inspect
import os
import sys
import sysconfig
import types
from collections import deque
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
import xxhash
from torch import Tensor

from torch_geometric.data._store.reads import (
    attributes_after,
    fields,
    instructions,
    nested,
)

# Opening must stay quick, so larger values are sampled at even steps.
MAX_BYTES, MAX_PLAIN_ITEMS, MAX_ITEMS, MAX_PARTS = 2**24, 2**16, 32, 5000

_PLAIN = (type(None), bool, int, float, complex, str, bytes)
_LIBRARIES = tuple(
    sysconfig.get_path(name) for name in ('stdlib', 'purelib', 'platlib'))
# What these hold differs from run to run, and shapes no graph.
_SERVICES = ('logging', 'threading', 'multiprocessing', 'concurrent', 'tqdm',
             'weakref', '_io', '_thread')
_HOOKS = vars(torch.nn.Module()).keys() - {
    'training', '_parameters', '_buffers', '_modules'
}

Parts = dict[str, str]


def digest(*values: Any) -> str:
    return xxhash.xxh3_64_hexdigest(ascii(values).encode())


def digest_array(value: Tensor | np.ndarray, max_bytes: float = np.inf) -> str:
    value = getattr(value, 'as_tensor', lambda: value)()
    head = (str(value.dtype), tuple(value.shape))
    flat = value.reshape(-1)
    size = flat.element_size() if isinstance(flat, Tensor) else flat.itemsize
    if len(flat) * size > max_bytes:
        flat = flat[::(len(flat) // MAX_PLAIN_ITEMS) | 1]
    if isinstance(flat, Tensor):
        flat = flat.detach().cpu().contiguous().view(torch.uint8).numpy()
    data = np.ascontiguousarray(flat).view(np.uint8).data
    return digest(head, xxhash.xxh3_64_hexdigest(data))


def digest_graphs(dataset: Any) -> str:
    r"""Covers each value of an in-memory dataset, and which it serves."""
    if dataset._data is None:  # It has a `get` of its own.
        graphs = [dataset.get(i).to_dict() for i in dataset.indices()]
    else:
        graphs = [dataset._data.to_dict(), dataset.slices or {}]
    values = [
        digest_array(value) if type(value) is Tensor
        and value.layout == torch.strided else fingerprint({key: value})
        for graph in graphs for key, value in sorted(graph.items())
    ]
    return digest(values, list(map(int, dataset.indices())))


def fingerprint(values: Mapping[str, Any], root: str = '') -> Parts:
    r"""Maps a path such as :obj:`"pre_transform.k"` to a digest.

    A path on disk counts from :obj:`root`, so that the dataset can be moved.
    """
    parts: Parts = {}
    for name, value in values.items():
        queue = deque([(name, value)])
        seen: dict[int, tuple[str, Any]] = {}
        for _ in range(MAX_PARTS):
            if not queue:
                break
            path, value = queue.popleft()
            if isinstance(value, (str, os.PathLike)):
                value = str(value)
                if root and value.startswith(os.path.join(root, '')):
                    value = value[len(root):]
            if type(value) in _PLAIN:
                parts[path] = digest(value)
            elif id(value) in seen:
                parts[path] = parts[seen[id(value)][0]]
            else:
                seen[id(value)] = path, value  # Held, so that its id is kept.
                own, children = _split(value)
                parts[path] = digest(own)
                queue.extend((f'{path}.{k}', v) for k, v in children.items())
    return parts


def _split(value: Any) -> tuple[Any, Mapping[Any, Any]]:
    r"""Returns what a value is, and the values that it holds."""
    kind = type(value).__qualname__
    if isinstance(value, Tensor):
        return _split_tensor(value)
    if isinstance(value, (np.ndarray, np.generic)):
        if value.dtype.hasobject:
            return value.shape, _sample(value.reshape(-1))
        if value.ndim == 0:
            return value.item(), {}
        return digest_array(np.asarray(value), MAX_BYTES), {}
    if isinstance(value, (enum.Enum, range, torch.dtype, torch.device)):
        return repr(value), {}
    if isinstance(value, (set, frozenset)):
        return sorted(repr(v) for v in value
                      if type(v) in (*_PLAIN, tuple)), {}
    if isinstance(value, (list, tuple, deque)):
        return _split_sequence(list(value) if kind == 'deque' else value)
    if isinstance(value, Mapping):
        if len(value) > MAX_ITEMS:
            return kind, dict(keys=list(value), values=list(value.values()))
        names = {
            repr(key) if type(key) in (*_PLAIN, tuple) else str(i): item
            for i, (key, item) in enumerate(value.items())
        }
        return sorted(names), names
    if isinstance(value, types.ModuleType):
        return value.__name__, {}
    if isinstance(value, types.MethodType):
        is_dataset = isinstance(value.__self__, torch.utils.data.Dataset)
        owner = None if is_dataset else value.__self__
        return kind, dict(function=value.__func__, owner=owner)
    if isinstance(value, functools.partial):
        return kind, dict(function=value.func, args=value.args,
                          keywords=value.keywords)
    if isinstance(value, types.FunctionType):
        return _split_function(value)
    if isinstance(value, type):
        return value.__qualname__, _own_methods(value)
    if inspect.isroutine(value):
        return getattr(value, '__qualname__', kind), {}
    if type(value).__module__.partition('.')[0] in _SERVICES:
        return kind, {}
    return kind, {**_state(value), **_own_methods(type(value))}


def _split_tensor(value: Tensor) -> tuple[Any, Mapping[Any, Any]]:
    if torch.nn.parameter.is_lazy(value) or value.is_meta:
        return 'no values', {}
    if value.is_nested:
        return 'nested', dict(rows=value.unbind())
    if value.layout != torch.strided:
        value = value.detach().to_sparse_coo().coalesce()
        return value.shape, dict(index=value.indices(), values=value.values())
    return digest_array(value, MAX_BYTES), {}


def _split_sequence(value: Any) -> tuple[Any, Mapping[Any, Any]]:
    some = value[::len(value) // MAX_PLAIN_ITEMS + 1]
    if len(value) > MAX_ITEMS and set(map(type, some)) <= set(_PLAIN):
        return (len(value), list(some)), {}
    return len(value), _sample(value)


def _sample(values: Any) -> dict[int, Any]:
    places = range(0, len(values), (len(values) - 1) // MAX_ITEMS + 1 or 1)
    return {i: values[i] for i in places}


def _split_function(function: Any) -> tuple[Any, Mapping[Any, Any]]:
    held = dict(defaults=function.__defaults__,
                keywords=function.__kwdefaults__)
    for name, cell in zip(function.__code__.co_freevars, function.__closure__
                          or (), strict=True):
        if name != '__class__' and cell != types.CellType():
            held[name] = cell.cell_contents
    if _is_library(function.__module__):
        return function.__qualname__, held
    codes = list(nested(function.__code__))
    for name, chain in _globals_read(function.__code__):
        if name in function.__globals__:
            value = function.__globals__[name]
            # Of `args.k`, the other options do not count.
            while chain and chain[0] in fields(value) and not isinstance(
                    value, (type, types.ModuleType)):
                name, value = f'{name}.{chain[0]}', fields(value)[chain[0]]
                chain = chain[1:]
            held[name] = value
    text = [(code.co_code, code.co_names, [
        sorted(map(repr, c)) if isinstance(c, frozenset) else c
        for c in code.co_consts if not isinstance(c, types.CodeType)
    ]) for code in codes]
    return text, dict(sorted(held.items()))


@functools.lru_cache(maxsize=256)
def _globals_read(outer: types.CodeType) -> list[tuple[str, list[str]]]:
    return [(step.argval, attributes_after(steps, i))
            for steps in map(instructions, nested(outer))
            for i, step in enumerate(steps) if step.opname == 'LOAD_GLOBAL']


def _own_methods(cls: type) -> dict[str, Any]:
    r"""The code and constants of a class that its user may have edited."""
    return {
        f'class.{name}': getattr(value, '__func__', value)
        for base in reversed(cls.__mro__) if not _is_library(base.__module__)
        for name, value in vars(base).items()
        if name == '__call__' or not name.startswith(('__', '_abc_'))
    }


def _state(value: Any) -> Mapping[str, Any]:
    state = getattr(value, '__dict__', None)
    if type(value).__module__.startswith('pandas'):
        if hasattr(value, 'to_numpy'):
            return dict(values=value.to_numpy())
    if state and not isinstance(value, torch.utils.data.Dataset):
        return {k: v for k, v in state.items() if k not in _HOOKS}
    try:  # Slots, or a class in C.
        return dict(state=value.__reduce_ex__(2)[1:3]) if not state else {}
    except (TypeError, RuntimeError):
        return {}


def _is_library(module: str | None) -> bool:
    if str(module).partition('.')[0] in ('builtins', 'torch_geometric'):
        return True
    file = getattr(sys.modules.get(str(module)), '__file__', None)
    return module != '__main__' and str(file).startswith(_LIBRARIES)
