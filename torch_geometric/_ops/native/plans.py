r"""Sorts an index by counting."""
from torch import Tensor

from torch_geometric._ops.native.adjacency import Adjacency


def sort_by_group(index: Tensor, size: int) -> Tensor:
    return Adjacency(index, size, index, size, False).entries[:, 1].clone()
