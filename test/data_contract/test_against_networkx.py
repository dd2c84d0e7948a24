"""The edges that transforms and methods give, beside those of NetworkX."""
import networkx as nx
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import torch_geometric.transforms as T
from torch_geometric.data import Data

NODES = 6
NODE = st.integers(0, NODES - 1)


def merged(graph):
    return nx.DiGraph(graph)


def both_ways(graph):
    return nx.Graph(graph).to_directed()


def without(graph, nodes=(), edges=()):
    out = graph.copy()
    out.remove_nodes_from(list(nodes))
    out.remove_edges_from(list(edges))
    return out


def with_loops(graph):
    out = without(graph, edges=nx.selfloop_edges(graph))
    out.add_edges_from((node, node) for node in graph)
    return out


def two_hops(graph):
    out = merged(graph)
    out.add_edges_from((i, k) for i, j in graph.edges() for k in graph[j]
                       if i != k)  # yapf: disable
    return out


PAIRS = {
    'coalesce': (Data.coalesce, merged),
    'subgraph': (lambda data: data.subgraph(torch.tensor([4, 0, 3])),
                 lambda graph: graph.subgraph([4, 0, 3])),
    'ToUndirected': (T.ToUndirected(), both_ways),
    'AddRemainingSelfLoops': (T.AddRemainingSelfLoops(), with_loops),
    'RemoveSelfLoops': (T.RemoveSelfLoops(),
                        lambda g: without(g, edges=nx.selfloop_edges(g))),
    'RemoveIsolatedNodes': (T.RemoveIsolatedNodes(),
                            lambda g: without(g, nodes=nx.isolates(g))),
    'TwoHop': (T.TwoHop(), two_hops),
}  # yapf: disable


def both(edges):
    graph = nx.empty_graph(NODES, nx.MultiDiGraph)
    graph.add_edges_from(edges)
    index = torch.tensor(edges, dtype=torch.long).view(-1, 2).t()
    return Data(edge_index=index, n_id=torch.arange(NODES)), graph


def generated(test):
    quick = settings(derandomize=True, database=None, deadline=None,
                     max_examples=25)
    return quick(
        given(edges=st.lists(st.tuples(NODE, NODE), max_size=12))(test))


@pytest.mark.parametrize('name', PAIRS)
@generated
def test_the_same_nodes_and_edges(name, edges):
    out, wanted = (f(x) for f, x in zip(PAIRS[name], both(edges), strict=True))
    assert sorted(out.n_id.tolist()) == sorted(wanted)
    found = out.n_id[out.edge_index].t().tolist()
    assert sorted(map(tuple, found)) == sorted(wanted.edges())


@generated
def test_the_same_components(edges):
    data, graph = both(edges)
    wanted = sorted(map(sorted, nx.weakly_connected_components(graph)))
    assert wanted == sorted(
        sorted(part.n_id.tolist()) for part in data.connected_components())
    largest = T.LargestConnectedComponents()(data).n_id.tolist()
    assert largest in wanted and len(largest) == max(map(len, wanted))
