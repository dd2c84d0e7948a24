r"""Reads a choice of nodes as the index of a tensor is read."""
from collections.abc import Sequence

import torch
from torch import Tensor

from torch_geometric._torch import is_recorded
from torch_geometric.utils.num_nodes import maybe_num_nodes


def read_subset(subset: Tensor | Sequence[int] | int, ends: Tensor,
                size: int | None) -> tuple[Tensor, int]:
    r"""Returns a mask, or node numbers from zero on, and the number of nodes.
    Without :obj:`size`, the subset may name nodes that :obj:`ends` lacks.
    """
    if (not is_recorded() and isinstance(subset, (list, tuple)) and subset
            and all(type(node) is int and node >= 0 for node in subset)):
        if size is None:  # Plain numbers need few calls.
            size = max(maybe_num_nodes(ends), max(subset) + 1)
        return torch.tensor(subset, device=ends.device), size
    if not isinstance(subset, Tensor):
        subset = torch.tensor(subset, device=ends.device).view(-1)
        subset = subset if subset.dtype == torch.bool else subset.long()
    if subset.dtype == torch.bool:
        return subset, subset.size(0)
    if size is None:
        size = max(maybe_num_nodes(ends), maybe_num_nodes(subset))
    # One that is too negative stays so, and indexing refuses it.
    return subset.where((subset >= 0) | (subset < -size), subset + size), size
