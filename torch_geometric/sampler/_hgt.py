r"""Samples each type's nodes by their budget, as HGT does."""
from typing import Any

import torch
from torch import Tensor

from torch_geometric._ops import Sample, sample_neighbors
from torch_geometric.sampler._graph import SamplerGraph, graph_of

# A node looks at so many edges of each type, as in the paper's own code.
MAX_EDGES = 50


def sample_by_budget(sampler: Any, ptrs: dict, indices: dict,
                     seeds: dict[str, Tensor], num_samples: dict[str, list],
                     num_hops: int) -> tuple[dict, dict, dict, dict]:
    r"""Takes what the extension takes, after the sampler that holds the graph.
    Returns nodes, sources, targets and edges, each by its type.
    """
    graph = graph_of(sampler)
    none = torch.empty(0, dtype=torch.long, device='cpu')
    nodes = [none] * len(graph.node_types)
    budgets = [(none, none.double())] * len(nodes)
    fresh = {
        graph.node_types.index(name): index.cpu().long()
        for name, index in seeds.items()
    }

    for hop in range(num_hops + 1):
        for kind, index in fresh.items():
            nodes[kind] = torch.cat([nodes[kind], index])
        if hop == num_hops:
            break
        out = _edges_into(graph, fresh)
        for kind, name in enumerate(graph.node_types):
            budgets[kind] = _raised(budgets[kind], graph, kind, out,
                                    nodes[kind])
            counts = num_samples.get(name, [])
            fresh[kind] = _drawn(*budgets[kind],
                                 counts[hop] if hop < len(counts) else 0)

    out = _edges_into(graph, dict(enumerate(nodes)))
    row, col, edge = {}, {}, {}
    for r, name in enumerate(graph.edge_types):
        is_inside = out.sources[r] < len(nodes[graph.relations[r].types[0]])
        row[name] = out.sources[r][is_inside]
        col[name] = out.targets[r][is_inside]
        edge[name] = out.edges[r][is_inside]
    node = {
        name: index
        for name, index in zip(graph.node_types, nodes, strict=True)
        if len(index) > 0
    }
    return node, row, col, edge


def _edges_into(graph: SamplerGraph, nodes: dict[int, Tensor]) -> Sample:
    return sample_neighbors(graph.relations, graph.num_nodes, nodes,
                            [[MAX_EDGES]] * len(graph.relations))


def _raised(budget: tuple[Tensor, Tensor], graph: SamplerGraph, kind: int,
            out: Sample, taken: Tensor) -> tuple[Tensor, Tensor]:
    r"""Each new node shares 1 among its neighbors in each relation."""
    nodes, shares = [budget[0]], [budget[1]]
    for r, relation in enumerate(graph.relations):
        if relation.types[0] == kind:
            nodes.append(out.nodes[kind][out.sources[r]])
            shares.append(1 /
                          out.targets[r].bincount()[out.targets[r]].double())
    node, inverse = torch.cat(nodes).unique(return_inverse=True)
    share = inverse.bincount(torch.cat(shares), len(node)).double()
    is_free = ~torch.isin(node, taken)
    return node[is_free], share[is_free]


def _drawn(nodes: Tensor, budget: Tensor, count: int) -> Tensor:
    if not 0 <= count < len(nodes):
        return nodes
    # The first arrivals of a race are a weighted draw without replacement.
    arrival = torch.empty_like(budget).exponential_() / budget.square()
    return nodes[arrival.topk(count, largest=False).indices]
