r"""What two public files name besides plain data."""
import importlib
from typing import Any

import torch

_CONTAINERS = ('Sequential', 'ModuleList')
_TABLES = {
    'pandas.DataFrame',
    'pandas.Index',
    'pandas.RangeIndex',
    'pandas.StringDtype',
    'pandas._libs.arrays.__pyx_unpickle_NDArrayBacked',
    'pandas._libs.internals._unpickle_block',
    'pandas.arrays.StringArray',
    'pandas.core.frame.DataFrame',
    'pandas.core.indexes.base.Index',
    'pandas.core.indexes.base._new_Index',
    'pandas.core.indexes.range.RangeIndex',
    'pandas.core.internals.managers.BlockManager',
}


class _Inert(torch.nn.Module):
    def __init__(self, *args: Any) -> None:
        super().__init__()


def inert_modules(module: str, name: str) -> Any:
    r"""A pickled SchNetPack model opens with its weights and no code."""
    if module == 'torch.nn.modules.container' and name in _CONTAINERS:
        return getattr(torch.nn, name)
    has_layers = f'{module}.'.startswith(('schnetpack.', 'torch.nn.'))
    if has_layers and module != 'torch.nn.parameter':
        return type(name, (_Inert, ), {})
    return None


def data_frames(module: str, name: str) -> Any:
    if module == 'pandas.core.indexes.numeric':  # Merged in pandas 2.
        module, name = 'pandas', 'Index'
    if f'{module}.{name}' in _TABLES:
        return getattr(importlib.import_module(module), name)
    return None
