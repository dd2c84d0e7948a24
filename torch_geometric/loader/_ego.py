r"""Samples a subgraph around each root, as ShaDow does."""
from typing import Any

import torch
from torch import Tensor

from torch_geometric._ops import CSCGraph, sample_neighbors
from torch_geometric.index import index2ptr


class EgoSampler:
    def __init__(self, adj_t: Any) -> None:
        self.num_nodes = adj_t.sparse_size(0)
        self.relation = CSCGraph(*adj_t.csr()[:2], self.num_nodes)

    def __call__(self, roots: Tensor, depth: int, num_neighbors: int,
                 replace: bool) -> tuple[Tensor, ...]:
        return ego_subgraphs(self.relation, self.num_nodes, roots, depth,
                             num_neighbors, replace)


def ego_subgraphs(graph: CSCGraph, num_nodes: int, roots: Tensor, depth: int,
                  num_neighbors: int, replace: bool) -> tuple[Tensor, ...]:
    r"""Returns the row pointer and columns of all subgraphs, their nodes
    and entries, where each subgraph begins, and where its root is.
    """
    out = sample_neighbors([graph], [num_nodes], {0: roots},
                           [[num_neighbors] * depth], replace=replace,
                           is_disjoint=True, is_induced=True)
    nodes, groups = out.nodes[0], out.groups[0]
    order = (groups * num_nodes + nodes).argsort()
    place = torch.empty_like(order)
    place[order] = torch.arange(len(order), device=order.device)
    row, by_row = place[out.targets[0]].sort(stable=True)
    return (index2ptr(row,
                      len(nodes)), place[out.sources[0][by_row]], nodes[order],
            out.edges[0][by_row], index2ptr(groups[order],
                                            len(roots)), place[:len(roots)])
