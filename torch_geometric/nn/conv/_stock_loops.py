r"""The self-loops that :func:`gcn_norm` gave a graph in PyG 2.8.1, on which
trained models may rely.
"""
from typing import Any, Optional

import torch
from torch import Tensor

from torch_geometric import corrections, is_compiling
from torch_geometric._torch import constant_when_compiled
from torch_geometric.typing import SparseTensor, torch_sparse
from torch_geometric.utils import (
    add_self_loops,
    is_torch_sparse_tensor,
    to_edge_index,
)

_IMPROVED = corrections._Change(
    "With 'improved=True' and no 'edge_weight', self-loops weigh 2")
_KEPT_LOOPS = corrections._Change(
    "GCN normalization keeps the self-loops of a sparse matrix as they are")


def loops_added(adj_t: Tensor, fill_value: float) -> Tensor:
    return add_self_loops(adj_t, None, fill_value)[0]


def loops_replaced(adj_t: SparseTensor, fill_value: float,
                   dtype: Optional[torch.dtype]) -> SparseTensor:
    filled = adj_t if adj_t.has_value() else adj_t.fill_value(1.0, dtype)
    return torch_sparse.fill_diag(filled, fill_value)


def report_loops(mode: str, edges: Any, weight: Any, num_nodes: Any,
                 fill_value: float) -> None:
    r"""Warns if these edges get other loops than they used to."""
    if isinstance(edges, SparseTensor):
        row, col, value = edges.coo()
        if _KEPT_LOOPS.is_unreported(mode, row):
            differs = fill_value != (1.0 if value is None else value)
            if bool(((row == col) & differs).any()):
                _KEPT_LOOPS.report()
    elif is_torch_sparse_tensor(edges):
        if _KEPT_LOOPS.is_unreported(mode, _stand_in(edges)):
            row, col = to_edge_index(edges.detach())[0]
            if bool((row == col).any()):
                _KEPT_LOOPS.report()
    elif weight is None and fill_value != 1.0:
        if is_compiling():
            _report_while_compiling(mode)
            return
        edges = edges.as_tensor() if hasattr(edges, 'as_tensor') else edges
        if _IMPROVED.is_unreported(mode, edges) and edges.numel() > 0:
            looped = edges[0, edges[0] == edges[1]].unique().numel()
            if looped < (num_nodes or int(edges.max()) + 1):
                _IMPROVED.report()


@constant_when_compiled
def _report_while_compiling(mode: str) -> None:
    if _IMPROVED.is_due(mode):  # Nearly each graph has a node without a loop.
        _IMPROVED.report()


def _stand_in(adj_t: Tensor) -> Tensor:
    # A sparse tensor cannot tell whether the call is being recorded.
    return torch.empty(0, device=adj_t.device)
