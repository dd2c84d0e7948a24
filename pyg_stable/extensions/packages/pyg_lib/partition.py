"""METIS, from the package `pymetis`."""
import torch
from torch import Tensor


def metis(rowptr: Tensor, col: Tensor, num_partitions: int,
          node_weight: Tensor | None = None, edge_weight: Tensor | None = None,
          recursive: bool = False) -> Tensor:
    return torch.ops.pyg.metis(rowptr, col, num_partitions, node_weight,
                               edge_weight, recursive)
