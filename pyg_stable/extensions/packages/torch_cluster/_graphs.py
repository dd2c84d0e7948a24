"""Matchings, walks and samples of edges."""
from torch import Tensor

from pyg_stable.extensions.operators import ops


def _count_nodes(indices: list[Tensor], num_nodes: int | None) -> int:
    if num_nodes is not None:
        return num_nodes
    size = 0
    for index in indices:
        size = max(size, int(index.max()) + 1 if index.numel() > 0 else 0)
    return size


def graclus_cluster(row: Tensor, col: Tensor, weight: Tensor | None = None,
                    num_nodes: int | None = None) -> Tensor:
    return ops.graclus(row, col, weight, _count_nodes([row, col], num_nodes))


def random_walk(
        row: Tensor, col: Tensor, start: Tensor, walk_length: int,
        p: float = 1., q: float = 1., coalesced: bool = True,
        num_nodes: int | None = None,
        return_edge_indices: bool = False) -> Tensor | tuple[Tensor, Tensor]:
    """With `coalesced`, edges are numbered in their sorted order."""
    size = _count_nodes([row, col, start], num_nodes)
    order = ops.sorting_order(row, col, size, size) if coalesced else None
    if order is not None:
        row, col = row[order], col[order]
    nodes, edges = ops.walk(row, col, start, size, walk_length, p, q,
                            return_edge_indices)
    if return_edge_indices:
        return nodes, edges
    return nodes


def neighbor_sampler(start: Tensor, rowptr: Tensor, size: float) -> Tensor:
    """Draws `size` edges of each node. Up to one, `size` is a share."""
    if size <= 0:
        raise ValueError(f"'size' must be positive (got {size})")
    return ops.edge_sample(start, rowptr, int(size) if size > 1 else 0, size)
