import pytest
import torch

from torch_geometric.data import Data, HeteroData
from torch_geometric.data.hypergraph_data import HyperGraphData


def shop():
    data = HeteroData(user={'name': ['u', 'v'], 'num_nodes': 2},
                      item={'name': ['i'], 'num_nodes': 1})  # yapf: disable
    data['user', 'knows', 'user'].edge_index = torch.tensor([[0, 1], [1, 0]])
    data['user', 'buys', 'item'].update({
        'edge_index':
        torch.tensor([[0], [0]]),
        'edge_label_index':
        torch.tensor([[1, 0], [0, 0]]),
        'edge_label':
        torch.tensor([0., 1.]),
        'neg_edge_label_index':
        torch.tensor([[1], [0]]),
    })
    return data


def test_labelled_pairs_and_lists_go_there_and_back():
    out = shop().to_homogeneous()
    assert out.edge_label_index.tolist() == [[1, 0], [2, 2]]
    assert out.neg_edge_label_index.tolist() == [[1], [2]]
    assert (out.edge_label.tolist(), out.name) == ([0, 1], ['u', 'v', 'i'])
    back = out.to_heterogeneous()
    assert back['buys'].edge_label_index.tolist() == [[1, 0], [0, 0]]
    assert back['buys'].edge_label.tolist() == [0, 1]
    assert (back['user'].name, back['item'].num_nodes) == (['u', 'v'], 1)


def test_a_negative_dimension_merges_too():
    class ChannelsFirst(HeteroData):
        def __cat_dim__(self, key, value, *args, **kwargs):
            return -1

    data = ChannelsFirst(a={'x': torch.ones(2, 1)}, b={'x': torch.ones(2, 3)})
    assert data.to_homogeneous().x.shape == (2, 4)


def test_types_may_have_gaps():
    data = Data(x=torch.arange(3), edge_index=torch.tensor([[1], [2]]))
    out = data.to_heterogeneous(torch.tensor([0, 0, 5], dtype=torch.uint8),
                                torch.tensor([3]))
    assert out['5'].x.tolist() == [2]
    assert out['0', '3', '5'].edge_index.tolist() == [[1], [0]]


def test_an_edge_type_with_two_types_of_sources_is_refused():
    data = Data(edge_index=torch.tensor([[0, 1], [2, 2]]), num_nodes=3)
    with pytest.raises(ValueError, match='span over multiple node types'):
        data.to_heterogeneous(torch.tensor([0, 1, 1]))


def test_concatenation_goes_by_the_names_of_types():
    first = HeteroData(a={'x': torch.zeros(1)}, b={'x': torch.ones(1)})
    second = HeteroData(b={'x': torch.ones(1)}, a={'x': torch.zeros(1)})
    assert first.concat(second)['a'].x.tolist() == [0, 0]


def test_nodes_count_without_edges():
    data = HeteroData(v={'x': torch.ones(2, 1)})
    assert data.has_isolated_nodes() and data.is_undirected()
    edges = torch.tensor([[0, 1, 0], [0, 1, 2]])
    assert HyperGraphData(torch.ones(3, 1), edges).num_nodes == 3
