import pytest
import torch

from torch_geometric.data import Data, HeteroData
from torch_geometric.utils import from_networkx, to_networkx

nx = pytest.importorskip('networkx')

TWICE = torch.tensor([[0, 0], [1, 1]])


def values(data):
    return {
        key: value.tolist()
        for key, value in data if key not in ('edge_index', 'num_nodes')
    }


def test_each_attribute_has_its_own_name():
    graph = nx.DiGraph(label=7, tags=[], pos=[1], edge_index=8)
    graph.add_nodes_from([0, 1], w=1, edge_w=2, num_nodes=3)
    graph.add_edge(0, 1, label=4, w=5)
    data = from_networkx(graph)
    assert (data.num_nodes, data.edge_index.tolist()) == (2, [[0], [1]])
    assert values(data) == dict(w=[1, 1], edge_w=[2, 2], node_num_nodes=[3, 3],
                                label=[4], edge_edge_w=[5], graph_label=7,
                                tags=[], pos=[1], graph_edge_index=8)


def test_groups():
    graph = nx.DiGraph()
    graph.add_node(0, x=1, a=2, b=3)
    assert values(from_networkx(graph, ('a', ),
                                ['w'])) == dict(x=[[2]], node_x=[1], b=[3],
                                                edge_attr=[])


def test_tensors_of_different_shapes():
    graph = nx.Graph()
    graph.add_nodes_from((n, {'words': torch.ones(n)}) for n in (1, 2))
    assert list(map(len, from_networkx(graph).words)) == [1, 2]


def test_parallel_types():
    data = HeteroData(a={'num_nodes': 1}, b={'num_nodes': 1})
    for name in ('views', 'buys'):
        data['a', name, 'b'].edge_index = torch.tensor([[0], [0]])
    assert [kind for *_, kind in to_networkx(data).edges(data='type')
            ] == data.edge_types


def test_repeated_edges():
    data = Data(edge_index=TWICE, w=torch.tensor([1, 2]), num_nodes=3)
    assert list(to_networkx(data, edge_attrs=iter('w')).edges(data='w')) == [
        (0, 1, 1), (0, 1, 2)
    ]
    with pytest.warns(UserWarning, match='to_multi'):
        assert type(to_networkx(data)) is nx.DiGraph
    assert type(to_networkx(data, None, ['w'], to_multi=False)) is nx.DiGraph


def test_rows_and_matrices():
    adj = torch.tensor([[0., 1.], [0., 0.]]).to_sparse()
    assert list(to_networkx(Data(adj_t=adj, num_nodes=2)).edges) == [(1, 0)]
    data = Data(edge_index=torch.tensor([[0, 1], [2, 0]]), x=torch.ones(3))
    assert to_networkx(data, edge_attrs=['edge_index'])[0][2] == {
        'edge_index': [0, 2]
    }
    with pytest.raises(ValueError, match="'x' must have one entry"):
        to_networkx(data, edge_attrs=['x'])
