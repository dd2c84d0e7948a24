import pytest
import torch

from torch_geometric.utils import from_networkx

nx = pytest.importorskip('networkx')


@pytest.mark.parametrize('name', ['Graph', 'MultiGraph', 'DiGraph'])
@pytest.mark.parametrize('count', [0, 40])
def test_the_edges_are_those_of_a_directed_copy(name, count):
    graph = getattr(nx, name)()
    graph.add_nodes_from((f'n{i}' for i in torch.randperm(9).tolist()), x=1.0)
    for i, (v, w) in enumerate(torch.randint(9, (count, 2)).tolist()):
        graph.add_edge(f'n{v}', f'n{w}', weight=i)
    data, nodes = from_networkx(graph), list(graph)
    edges = list(graph.to_directed().edges(data='weight'))
    assert data.edge_index.is_contiguous()
    ends = [[nodes.index(edge[i]) for edge in edges] for i in range(2)]
    assert data.edge_index.tolist() == ends
    assert count == 0 or data.weight.tolist() == [edge[2] for edge in edges]


def test_nothing_is_shared_with_an_undirected_graph():
    graph, leaf = nx.Graph(y=torch.ones(1)), torch.ones(1, requires_grad=True)
    graph.add_edge(0, 1, tags=['a'], weight=leaf)
    data = from_networkx(graph)
    data.y.zero_(), data.tags[0].clear(), data.weight.sum().backward()
    assert data.tags == [[], ['a']] and graph[0][1]['tags'] == ['a']
    assert graph.graph['y'] == 1 and leaf.grad is None


def test_a_replaced_to_directed_runs(monkeypatch):
    monkeypatch.setattr(nx.Graph, 'to_directed', lambda _: nx.DiGraph(['ab']))
    assert from_networkx(nx.path_graph(5)).edge_index.tolist() == [[0], [1]]
