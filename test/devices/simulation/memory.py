"""Which memory belongs to the device. Views share their storage's place."""
import weakref

import torch
from torch import Tensor

CUDA = torch.device('cuda', 0)

_ON_DEVICE = weakref.WeakSet()


def tensors_in(values):
    found = []
    for value in values:
        if isinstance(value, Tensor):
            found.append(value)
        elif isinstance(value, list | tuple):
            found += tensors_in(value)
    return found


def _storages(tensor):
    """The first one holds its values."""
    if hasattr(tensor, '__tensor_flatten__'):
        return _storages(tensor._data)
    if tensor.layout == torch.strided:
        return [tensor.untyped_storage()]
    with torch._C._DisableTorchDispatch():
        if tensor.layout == torch.sparse_coo:
            parts = tensor._values(), tensor._indices()
        elif tensor.layout == torch.sparse_csr:
            parts = tensor.values(), tensor.crow_indices(), tensor.col_indices(
            )
        else:
            parts = tensor.values(), tensor.ccol_indices(), tensor.row_indices(
            )
        return [part.untyped_storage() for part in parts]


def are_on_device(tensors):
    with torch._C.DisableTorchFunction():
        return [_storages(x)[0] in _ON_DEVICE for x in tensors]


def is_on_device(tensor):
    return are_on_device([tensor])[0]


def place(outputs, inputs, on_device):
    """Puts the memory that a call has allocated on the device or the host."""
    with torch._C.DisableTorchFunction():
        new = {storage for x in outputs for storage in _storages(x)}
        new.difference_update(*map(_storages, inputs))
    (_ON_DEVICE.update if on_device else _ON_DEVICE.difference_update)(new)


def allocated_bytes():
    return sum(storage.nbytes() for storage in _ON_DEVICE)
