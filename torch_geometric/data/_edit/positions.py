r"""Reads the indices of data sets, batches and events as a tensor would."""
from collections.abc import Mapping, Sized
from typing import Any

import numpy as np
import torch
from torch import Tensor

from torch_geometric.data._edit.rows import as_positions


def plain_index(index: Any, items: Sized) -> Any:
    r"""Turns a list of booleans, and int32, into a list of positions."""
    if isinstance(index, (list, tuple)) and len(index) > 0:
        if all(map(_is_boolean, index)):
            mask = torch.tensor([bool(x) for x in index], device='cpu')
            return as_positions(mask, len(items)).tolist()
    elif (isinstance(index, Tensor)
          and index.dtype == torch.int32) or (isinstance(index, np.ndarray)
                                              and index.dtype == np.int32):
        return index.flatten().tolist()
    return index


def _is_boolean(value: Any) -> bool:
    return isinstance(value,
                      (bool, np.bool_)) or (isinstance(value, Tensor)
                                            and value.dtype == torch.bool)


def from_start(index: Any, size: int) -> int:
    if not -size <= index < size:
        raise IndexError(f"The index {int(index)} is out of range for {size} "
                         f"entries")
    return int(index) % size


def count_sliced(slices: Any) -> int | None:
    r"""The number of graphs in the slices of a collated object."""
    if isinstance(slices, Tensor):
        return len(slices) - 1
    parts = slices.values() if isinstance(slices, Mapping) else slices
    return next((n for n in map(count_sliced, parts) if n is not None), None)
