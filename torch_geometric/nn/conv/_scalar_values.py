r"""Graph attention ignored the scalar values of a sparse matrix in PyG 2.8.1,
and trained models may rely on that.
"""
from typing import Any

from torch import Tensor

from torch_geometric import corrections
from torch_geometric.typing import SparseTensor
from torch_geometric.utils import is_torch_sparse_tensor

_VALUES_COUNT = corrections._Change(
    "Graph attention with 'edge_dim' takes the scalar values of a sparse "
    "matrix as its edge features")


def report_scalar_values(mode: str, edges: Any,
                         edge_attr: Tensor | None) -> None:
    r"""Warns if a layer that takes scalars is about to read these."""
    if edge_attr is not None or not _VALUES_COUNT.is_unreported(mode):
        return
    if isinstance(edges, SparseTensor):
        values = edges.storage.value()
        has_scalars = values is not None and values.dim() == 1
    else:
        has_scalars = is_torch_sparse_tensor(edges) and edges.dim() == 2
    if has_scalars:
        _VALUES_COUNT.report()
