r"""Lets the batch utilities take a batch vector in any order."""
import torch
from torch import Tensor

from torch_geometric._compile import is_compiling
from torch_geometric._ordered.dispatch import runs_eagerly


def is_known_sorted(batch: Tensor) -> bool:
    r"""Looks only where that needs no wait for a device, and no graph that is
    being recorded would depend on the answer.
    """
    if not torch.jit.is_scripting():
        if not is_compiling() and runs_eagerly(batch) and batch.is_cpu:
            return bool((batch[:-1] <= batch[1:]).all())
    return False


def sorted_position(batch: Tensor) -> Tensor:
    r"""Returns the place of each element after a stable sort."""
    position = torch.arange(batch.size(0), device=batch.device)
    if is_known_sorted(batch):
        return position
    # Distinct keys stand in for a stable sort, which ONNX cannot export.
    order = (batch.long() * batch.size(0) + position).argsort()
    return position.scatter(0, order, position)
