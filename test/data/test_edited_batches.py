import pickle

import pytest
import torch

from torch_geometric.data import Batch, Data, HeteroData
from torch_geometric.nn import avg_pool, max_pool
from torch_geometric.transforms import BaseTransform
from torch_geometric.utils import add_self_loops


def path(start, count, **attributes):
    nodes = torch.arange(count)
    return Data(x=start + nodes, y=torch.tensor([start]),
                edge_index=torch.stack([nodes[:-1], nodes[1:]]), **attributes)


def edges(graphs):
    return [graph.edge_index.t().tolist() for graph in graphs]


class Reverse(BaseTransform):
    def forward(self, data):
        data.edge_index = data.edge_index.flip(1)
        data.source = data.x[data.edge_index[0]]
        return data


def test_a_transform_may_reorder_the_edges_and_add_attributes():
    out = Reverse()(Batch.from_data_list([path(10, 3), path(20, 4)]))
    for batch in (out, pickle.loads(pickle.dumps(out)), out.clone()):
        assert edges(batch.to_data_list()) == [[[1, 2], [0, 1]],
                                               [[2, 3], [1, 2], [0, 1]]]
        assert batch[1].source.tolist() == [22, 21, 20]


def test_edges_that_are_set_by_hand_and_later_edits_show():
    batch = Batch.from_data_list([path(10, 2), path(20, 1)])
    batch.edge_index = add_self_loops(batch.edge_index, num_nodes=3)[0]
    assert edges(batch.to_data_list()) == [[[0, 1], [0, 0], [1, 1]], [[0, 0]]]
    batch.edge_index[0, 0] = 1
    assert edges(batch[:1]) == [[[1, 1], [0, 0], [1, 1]]]


def test_an_edge_between_graphs_is_refused():
    batch = Batch.from_data_list([path(10, 2), path(20, 2)])
    batch.edge_index = torch.tensor([[0], [3]])
    with pytest.raises(ValueError, match="'edge_index' links nodes of"):
        batch[0]


def test_an_attribute_that_fits_nothing_is_refused():
    batch = Reverse()(Batch.from_data_list([path(10, 3), path(20, 4)]))
    batch.y = torch.ones(9)
    with pytest.raises(ValueError, match="'y' has 9 rows"):
        batch.to_data_list()


@pytest.mark.parametrize('layout', [torch.sparse_coo, torch.sparse_csr])
def test_a_sparse_adjacency_comes_back(layout):
    dense = [torch.tensor([[0., 1.], [2., 0.]]), torch.eye(3).flip(0)]
    batch = Batch.from_data_list([
        Data(adj_t=x.to_sparse(layout=layout), num_nodes=len(x)) for x in dense
    ])
    for graph, wanted in zip(batch.to_data_list(), dense, strict=True):
        assert graph.adj_t.layout == layout
        assert graph.adj_t.to_dense().equal(wanted)


def test_a_type_with_only_a_count_or_a_new_name_comes_back():
    graphs = [HeteroData(v={'num_nodes': n}, w={'x': torch.ones(n)})
              for n in (2, 3)]  # yapf: disable
    graph = Batch.from_data_list(graphs).rename('w', 'u')[1]
    assert (graph['v'].num_nodes, graph['u'].x.tolist()) == (3, [1, 1, 1])


@pytest.mark.parametrize('pool, value', [(avg_pool, 3), (max_pool, 4)])
def test_pooling_keeps_a_last_graph_without_nodes(pool, value):
    pair, empty = path(0, 2), path(0, 0)
    pair.x, empty.x = torch.tensor([[2.], [4.]]), torch.ones(0, 1)
    out = pool(torch.tensor([0, 0]), Batch.from_data_list([pair, empty]))
    assert out.num_graphs == 2 and out.ptr.tolist() == [0, 1, 1]
    assert [graph.x.tolist() for graph in out.to_data_list()] == [[[value]],
                                                                  []]
