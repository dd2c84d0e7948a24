r"""The steps of collating that would take a Python call for each graph."""
import numpy as np
import torch
from torch import Tensor

from torch_geometric._torch import add_to_each


def add_offsets(values: list[Tensor], offsets: Tensor) -> list[Tensor]:
    if (offsets.dim() == 1 and offsets.dtype == torch.long and all(
            type(x) is Tensor and x.dtype == torch.long and not x.is_nested
            for x in values)):
        return add_to_each(values, offsets.tolist())
    return [x + offsets[i].to(x.device) for i, x in enumerate(values)]


def batch_vector(counts: list[int], device: torch.device | None) -> Tensor:
    graphs = np.arange(len(counts), dtype=np.int64)
    return torch.tensor(graphs.repeat([int(n) for n in counts]), device=device)
