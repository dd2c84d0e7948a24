r"""Sorts an index by counting."""
from torch import Tensor

from torch_geometric._ops.native.adjacency import sort_edges


def sort_by_group(index: Tensor, size: int) -> Tensor:
    return sort_edges(index, size, index, size, False).entries[:, 1].clone()
