r"""Copies between the host and a device, with few synchronisations."""
import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor

from torch_geometric._torch import default_device, in_memory


@contextlib.contextmanager
def host_as_default() -> Iterator[None]:
    r"""For code that samples on the CPU, whatever the default device is."""
    is_host = default_device().type == 'cpu'
    with contextlib.nullcontext() if is_host else torch.device('cpu'):
        yield


def to_host(*tensors: Tensor | None) -> list[Any]:
    r"""Returns them on the CPU. On CUDA, only the last copy waits."""
    waiting = {
        id(x): in_memory(x.detach())
        for x in tensors if x is not None and not x.is_cpu
    }
    # An empty copy would not wait for those before it.
    order = sorted(waiting, key=lambda name: waiting[name].numel())
    copies = {}
    for name in order:
        x, last = waiting[name], waiting[order[-1]]
        may_overlap = x.is_cuda and x is not last and x.device == last.device
        copies[name] = x.to('cpu', non_blocking=may_overlap)
    return [copies.get(id(x), x) for x in tensors]


def to_device(values: Tensor | np.ndarray, device: torch.device) -> Tensor:
    r"""CUDA has read memory that is not pinned by the time it returns, so the
    host need not wait for the device.
    """
    if isinstance(values, np.ndarray):
        values = torch.from_numpy(values)
    return values.to(
        device, non_blocking=device.type == 'cuda' and not values.is_pinned())
