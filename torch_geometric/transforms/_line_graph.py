r"""The nodes and edges of a line graph."""
from typing import Any

import torch
from torch import Tensor

from torch_geometric.data._edit.edges import merge_edges
from torch_geometric.data._edit.schema import Levels, plain
from torch_geometric.utils import coalesce, cumsum


def make_line_graph(store: Any, is_directed: bool) -> None:
    r"""The attributes of the edges become those of the nodes, under the same
    names with :obj:`node` for :obj:`edge`. Those of the old nodes go.
    """
    levels = Levels(store)
    if not is_directed:  # Both directions become one edge.
        store.edge_index = plain(store.edge_index).sort(dim=0).values
    for key in [*levels.nodes, *levels.of_tables()]:
        del store[key]
    store.num_nodes = levels.num_nodes
    merge_edges(store, keys=levels.edges)

    edges = plain(store.edge_index)
    ids = torch.arange(edges.size(1), device=edges.device)
    if is_directed:
        pairs = _meeting(edges[1], ids, edges[0], ids)
    else:
        ends, ids = edges.flatten(), ids.repeat(2)
        pairs = _meeting(ends, ids, ends, ids)
        pairs = coalesce(pairs[:, pairs[0] != pairs[1]])

    store.update({_node_name(key): store.pop(key) for key in levels.edges})
    store.edge_index = pairs.to(edges.dtype)
    store.num_nodes = edges.size(1)


def _node_name(key: str) -> str:
    special = {'edge_attr': 'x', 'e_id': 'n_id'}
    return special.get(key, key.replace('edge', 'node'))


def _meeting(nodes: Tensor, ids: Tensor, other_nodes: Tensor,
             other_ids: Tensor) -> Tensor:
    r"""Pairs each id with all other ids that are at the same node."""
    other_nodes, order = other_nodes.sort(stable=True)
    start = torch.searchsorted(other_nodes, nodes.contiguous())
    count = torch.searchsorted(other_nodes, nodes.contiguous(),
                               right=True) - start
    own = torch.repeat_interleave(count)
    place = torch.arange(len(own), device=own.device) - cumsum(count)[own]
    return torch.stack([ids[own], other_ids[order[start[own] + place]]])
