r"""Sorts an index by PyTorch's or NumPy's stable sort."""
import numpy as np
import torch
from torch import Tensor


def sort_by_group(index: Tensor, size: int) -> Tensor:
    if index.is_cpu:
        keys = index.numpy()
        if (keys[:-1] <= keys[1:]).all():
            return torch.arange(keys.size, dtype=index.dtype, device='cpu')
        if size <= 2**16:  # A radix sort with no start-up cost.
            order = keys.astype(np.uint16).argsort(kind='stable')
            return torch.from_numpy(order)
    return index.argsort(stable=True)
