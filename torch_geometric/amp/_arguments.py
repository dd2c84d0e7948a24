r"""Finds and casts the tensors in a call's arguments."""
import copy
from collections.abc import Callable, Mapping
from typing import Any

from torch import Tensor

import torch_geometric


def find_tensors(value: Any) -> list[Tensor]:
    if isinstance(value, Tensor):
        return [value]
    if _is_data(value):
        value = value.stores
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, (list, tuple)):
        return [tensor for item in value for tensor in find_tensors(item)]
    return []


def map_tensors(function: Callable[[Tensor], Tensor], value: Any) -> Any:
    r"""Maps the tensors in :obj:`value`, and leaves :obj:`value` as it is."""
    if isinstance(value, Tensor):
        return function(value)
    if not find_tensors(value):
        return value  # The callee may want to fill this very list.
    if _is_data(value):
        return copy.copy(value).apply(function)
    if isinstance(value, Mapping):
        return {k: map_tensors(function, v) for k, v in value.items()}
    items = [map_tensors(function, item) for item in value]
    if hasattr(type(value), '_fields'):
        return type(value)(*items)
    return type(value)(items)


def _is_data(value: Any) -> bool:
    # Looked up late, so that `utils` can import this before `data` exists.
    return isinstance(value, torch_geometric.data.data.BaseData)
