r"""Says where a new attribute of a graph belongs."""
from typing import Any

import torch
from torch import Tensor

from torch_geometric._torch import default_device


def device_of(store: Any) -> torch.device:
    r"""Returns the device of its tensors. Where they differ or there are none,
    that is the default one.
    """
    devices = {x.device for x in store.values() if isinstance(x, Tensor)}
    return devices.pop() if len(devices) == 1 else default_device()
