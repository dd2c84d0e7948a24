"""Neighbor sampling, subgraphs and walks."""
from typing import Any

import torch
from torch import Tensor


def neighbor_sample(
    rowptr: Tensor, col: Tensor, seed: Tensor, num_neighbors: list[int],
    node_time: Tensor | None = None, edge_time: Tensor | None = None,
    seed_time: Tensor | None = None, edge_weight: Tensor | None = None,
    csc: bool = False, replace: bool = False, directed: bool = True,
    disjoint: bool = False, temporal_strategy: str = 'uniform',
    return_edge_id: bool = True
) -> tuple[Tensor, Tensor, Tensor, Tensor | None, list[int], list[int]]:
    """Returns rows, columns, nodes, edges, and the counts of each hop."""
    return torch.ops.pyg.neighbor_sample(rowptr, col, seed, num_neighbors,
                                         node_time, edge_time, seed_time,
                                         edge_weight, csc, replace, directed,
                                         disjoint, temporal_strategy,
                                         return_edge_id)


def hetero_neighbor_sample(rowptr_dict: dict, col_dict: dict, seed_dict: dict,
                           num_neighbors_dict: dict,
                           node_time_dict: dict | None = None,
                           edge_time_dict: dict | None = None,
                           seed_time_dict: dict | None = None,
                           edge_weight_dict: dict | None = None,
                           csc: bool = False, replace: bool = False,
                           directed: bool = True, disjoint: bool = False,
                           temporal_strategy: str = 'uniform',
                           return_edge_id: bool = True) -> tuple:
    """The same by type, where an edge type is a triple."""
    kinds = {'__'.join(kind): kind for kind in rowptr_dict}

    def by_name(values: dict | None) -> Any:
        return values and {'__'.join(kind): x for kind, x in values.items()}

    def by_kind(values: dict | None) -> Any:
        return values and {kinds[name]: x for name, x in values.items()}

    out = torch.ops.pyg.hetero_neighbor_sample(
        sorted({end
                for kind in rowptr_dict
                for end in kind[::2]}), list(rowptr_dict),
        by_name(rowptr_dict), by_name(col_dict), seed_dict,
        by_name(num_neighbors_dict),
        node_time_dict, by_name(edge_time_dict), seed_time_dict,
        by_name(edge_weight_dict), csc, replace, directed, disjoint,
        temporal_strategy, return_edge_id)
    rows, cols, nodes, edges, node_counts, edge_counts = out
    return by_kind(rows), by_kind(cols), nodes, by_kind(
        edges), node_counts, by_kind(edge_counts)


def subgraph(
        rowptr: Tensor, col: Tensor, nodes: Tensor,
        return_edge_id: bool = True) -> tuple[Tensor, Tensor, Tensor | None]:
    return torch.ops.pyg.subgraph(rowptr, col, nodes, return_edge_id)


def random_walk(rowptr: Tensor, col: Tensor, seed: Tensor, walk_length: int,
                p: float = 1.0, q: float = 1.0) -> Tensor:
    return torch.ops.pyg.random_walk(rowptr, col, seed, walk_length, p, q)
