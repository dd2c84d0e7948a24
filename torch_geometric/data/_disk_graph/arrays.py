r"""A folder of bare arrays, whose types and shapes a manifest holds."""
import math
import os
import os.path as osp
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor

from torch_geometric._mapped import create_file, map_file

CHUNK_BYTES = 2**26

Entry = dict[str, Any]  # The file, the dtype and the shape of an array.


class Arrays:
    def __init__(self, folder: str) -> None:
        self.folder = folder
        self._count = 0

    def create(self, shape: tuple[int, ...],
               dtype: Any) -> tuple[Entry, np.ndarray]:
        name = 'bfloat16' if dtype is torch.bfloat16 else np.dtype(
            dtype).newbyteorder('<').str
        entry = dict(file=f'{self._count}.bin', dtype=name,
                     shape=list(map(int, shape)))
        self._count += 1
        create_file(self.path(entry), _size(entry))
        return entry, self.array(entry, is_shared=True)

    def copy(self, value: Tensor | np.ndarray) -> Entry:
        dtype = None
        if isinstance(value, Tensor):
            value = getattr(value, 'as_tensor', value.detach)().cpu()
            if value.dtype == torch.bfloat16:
                value, dtype = value.view(torch.int16), torch.bfloat16
            value = value.numpy()
        entry, out = self.create(value.shape, dtype or value.dtype)
        out[...] = value
        return entry

    def path(self, entry: Entry) -> str:
        return osp.join(self.folder, osp.basename(entry['file']))

    def array(self, entry: Entry, is_shared: bool = False) -> np.ndarray:
        path = self.path(entry)
        size = os.path.getsize(path) if osp.exists(path) else None
        if size != _size(entry):
            problem = 'is missing' if size is None else (
                f'has {size} bytes, and not {_size(entry)}')
            raise ValueError(f"'{path}' {problem}. Copy the graph again, or "
                             f"build it with 'force_reload=True'")
        data = map_file(path, is_shared)
        return data.view(_dtype(entry)).reshape(entry['shape'])

    def tensor(self, entry: Entry) -> Tensor:
        out = torch.from_numpy(self.array(entry))
        return out.view(
            torch.bfloat16) if entry['dtype'] == 'bfloat16' else out

    def remove(self, entry: Entry) -> None:
        os.unlink(self.path(entry))


def chunks(length: int, row_bytes: int = 16) -> Iterator[slice]:
    step = max(CHUNK_BYTES // max(row_bytes, 1), 1)
    for start in range(0, length, step):
        yield slice(start, min(start + step, length))


def _dtype(entry: Entry) -> np.dtype:
    return np.dtype('<i2' if entry['dtype'] == 'bfloat16' else entry['dtype'])


def _size(entry: Entry) -> int:
    return math.prod(entry['shape']) * _dtype(entry).itemsize
