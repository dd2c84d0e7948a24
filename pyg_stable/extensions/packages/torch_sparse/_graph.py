"""Samples, walks and orders of the nodes of an adjacency matrix."""
import torch
from torch import Tensor

from pyg_stable.extensions.operators import ops

from ._select import permute
from .storage import pick, pointer
from .tensor import SparseTensor


def random_walk(src: SparseTensor, start: Tensor, walk_length: int) -> Tensor:
    return torch.ops.torch_sparse.random_walk(src.storage.rowptr(),
                                              src.storage._col, start,
                                              walk_length)


def sample(src: SparseTensor, num_neighbors: int,
           subset: Tensor | None = None) -> Tensor:
    """Draws columns of each row with replacement. An empty row gets itself."""
    rows = torch.arange(
        src.size(0),
        device=src.storage._col.device) if subset is None else subset
    size = max(src.size(0), src.size(1))
    square = src if src.is_quadratic() else src.sparse_resize((size, size))
    return random_walk(square, rows.repeat_interleave(num_neighbors),
                       1)[:, 1].reshape(rows.size(0), num_neighbors)


def sample_adj(src: SparseTensor, subset: Tensor, num_neighbors: int,
               replace: bool = False) -> tuple[SparseTensor, Tensor]:
    ptr, col, nodes, entries = torch.ops.torch_sparse.sample_adj(
        src.storage.rowptr(), src.storage._col, subset, num_neighbors, replace)
    return SparseTensor(None, ptr, col, pick(src.storage._value, entries),
                        (subset.size(0), nodes.size(0)), True, True), nodes


def saint_subgraph(src: SparseTensor,
                   node_idx: Tensor) -> tuple[SparseTensor, Tensor]:
    row, col, entries = torch.ops.torch_sparse.saint_subgraph(
        node_idx, src.storage.rowptr(), src.storage.row(), src.storage._col)
    size = node_idx.size(0)
    order = ops.sorting_order(row, col, size, size)
    if order is not None:
        col, entries = col[order], entries[order]
    return src._of_entries(row, col, pick(src.storage._value, entries),
                           (size, size)), entries


def partition(
        src: SparseTensor, num_parts: int, recursive: bool = False,
        weighted: bool = False, node_weight: Tensor | None = None,
        balance_edge: bool = False) -> tuple[SparseTensor, Tensor, Tensor]:
    """Returns the matrix sorted by part, where each starts, and the order."""
    if balance_edge and node_weight is not None:
        raise ValueError("Pass either 'balance_edge' or 'node_weight'")
    ptr, col, value = src.csr()
    parts = col.new_zeros([src.size(0)])
    if num_parts != 1:
        parts = torch.ops.torch_sparse.partition2(
            ptr, col, value if weighted else None,
            src.storage.colcount() if balance_edge else node_weight, num_parts,
            recursive)
    order = ops.stable_order(parts, num_parts)
    return permute(src, order), pointer(ops.count(parts, num_parts)), order


def reverse_cuthill_mckee(
        src: SparseTensor,
        is_symmetric: bool | None = None) -> tuple[SparseTensor, Tensor]:
    from scipy.sparse import csgraph

    if not (src.is_symmetric() if is_symmetric is None else is_symmetric):
        src = src.to_symmetric()
    found = csgraph.reverse_cuthill_mckee(
        src.set_value(None).to_scipy('csr'), True)
    order = torch.tensor(found.copy(), dtype=torch.long,
                         device=src.storage._col.device)
    return permute(src, order), order
