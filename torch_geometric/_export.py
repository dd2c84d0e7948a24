r"""Sizes that an exported program reads from its inputs."""
import torch
from torch import Tensor

from torch_geometric._torch import as_size, is_exporting


def index_size(index: Tensor) -> int:
    r"""Returns one more than the largest entry, or zero without any."""
    if is_exporting():
        return largest(index + 1)
    return int(index.max()) + 1 if index.numel() > 0 else 0


def largest(counts: Tensor, at_least: int = 0) -> int:
    r"""Returns the maximum. Export may rely on :obj:`at_least`."""
    if not torch.jit.is_scripting():
        if is_exporting():  # `int` would ask for the value now.
            padded = torch.cat([counts.flatten(), counts.new_zeros(1)])
            return as_size(padded.max(), at_least)
    return int(counts.max())
