r"""Checks edges on their way to :obj:`torch_sparse`, whose kernels read and
write wherever an index points.
"""
from collections.abc import Sequence

import torch
from torch import Tensor


def check_edge_range(edge_index: object, sizes: Sequence[int | None]) -> None:
    if (not isinstance(edge_index, Tensor)
            or edge_index.layout != torch.strided or edge_index.numel() == 0):
        return
    for row, size in zip(edge_index, sizes, strict=False):
        for end in map(int, row.aminmax()):
            if end < 0 or (size is not None and end >= size):
                raise IndexError(
                    f"Found node {end} in 'edge_index', but there are {size} "
                    f"nodes. Each index must be the number of a node, "
                    f"counted from 0")
