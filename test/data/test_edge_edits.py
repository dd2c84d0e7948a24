import numpy as np
import pytest
import torch

import torch_geometric.transforms as T
from torch_geometric.data import Batch, Data

EDGES = torch.tensor([[2, 0, 2, 1], [0, 1, 0, 1]])


def graph(**attributes):
    return Data(edge_index=EDGES, num_nodes=3, **attributes)


@pytest.mark.parametrize('merge', [Data.coalesce, T.RemoveDuplicatedEdges()])
def test_amounts_add_up_and_labels_keep_the_first(merge):
    data = graph(edge_weight=torch.tensor([1., 2., 4., 8.]),
                 score=np.array([1., 2., 4.,
                                 8.]), edge_time=torch.tensor([5., 6., 5.,
                                                               7.]),
                 edge_type=torch.tensor([3, 1, 2, 0]), name=list('abad'))
    with pytest.warns(UserWarning, match='Repeated edges differ') as found:
        out = merge(data)
    assert ["'edge_type'" in str(w.message) for w in found] == [True]
    assert out.edge_index.tolist() == [[0, 1, 2], [1, 1, 0]]
    assert out.edge_weight.tolist() == out.score.tolist() == [2, 8, 5]
    assert out.edge_time.tolist() == [6, 7, 5]
    assert (out.edge_type.tolist(), out.name) == ([1, 0, 3], list('bda'))


def test_a_named_key_is_reduced_as_asked():
    data = graph(edge_time=torch.tensor([9, 6, 5, 7]))
    out = T.RemoveDuplicatedEdges('edge_time', 'min')(data)
    assert out.edge_time.tolist() == [6, 7, 5]


def test_an_undirected_graph_keeps_its_types():
    data = Data(edge_index=torch.tensor([[0, 1], [1, 0]]), num_nodes=3,
                edge_type=torch.tensor([2, 2]), edge_attr=torch.tensor([1, 2]))
    out = T.ToUndirected()(data)
    assert (out.edge_type.tolist(), out.edge_attr.tolist()) == ([2, 2], [3, 3])


def test_labelled_pairs_follow_only_if_they_are_the_edges():
    labels, mask = torch.arange(4), torch.tensor([True, False, False, True])
    tied = graph(edge_label_index=EDGES.clone(), edge_label=labels)
    assert tied.sort().edge_label.tolist() == [1, 3, 0, 2]
    assert tied.sort().edge_label_index.equal(tied.sort().edge_index)
    assert tied.edge_subgraph(mask).edge_label.tolist() == [0, 3]
    other = graph(edge_label_index=EDGES.flip(0), edge_label=labels)
    for out in (other.edge_subgraph(mask), T.ToUndirected()(other)):
        assert out.edge_label.equal(labels)
        assert out.edge_label_index.equal(EDGES.flip(0))


@pytest.mark.parametrize('transform, types', [
    (T.AddSelfLoops(), [1, 2, 3, 4, 0, 0, 0]),
    (T.AddRemainingSelfLoops(), [1, 2, 3, 0, 4, 0]),
    (T.GCNNorm(), [1, 2, 3, 0, 4, 0]),
    (T.RemoveSelfLoops(), [1, 2, 3]),
])
def test_loops_come_and_go_in_each_attribute(transform, types):
    out = transform(graph(edge_type=torch.arange(1, 5), name=[1, 2, 3, 4]))
    assert out.edge_type.tolist() == types
    assert out.name == [kind or None for kind in types]


def test_a_last_node_that_loses_its_edges_still_counts():
    data = Data(edge_index=torch.tensor([[0, 2], [1, 2]]))
    assert T.RemoveSelfLoops()(data).num_nodes == 3
    assert data.edge_subgraph(torch.tensor([0])).num_nodes == 3


def test_two_hops_keep_the_features_of_unsorted_edges():
    data = Data(edge_index=torch.tensor([[1, 0], [2, 1]]), num_nodes=3,
                edge_attr=torch.tensor([12., 1.]), y=torch.tensor([7]))
    out = T.TwoHop()(data)
    assert out.edge_index.tolist() == [[0, 0, 1], [1, 2, 2]]
    assert out.edge_attr.tolist() == [1, 0, 12]


def test_new_edges_drop_what_described_the_old_ones_but_not_their_copy():
    data = graph(face=torch.arange(3).view(3, 1), edge_weight=torch.ones(4))
    assert 'edge_weight' not in T.FaceToEdge()(data)
    data.bond_index, data.order = EDGES, torch.arange(4)
    out = T.FaceToEdge()(data)
    assert out.bond_index is EDGES and out.order is data.order


def test_the_label_of_a_graph_is_no_attribute_of_its_one_edge():
    one = Data(edge_index=EDGES[:, :1], num_nodes=3, y=torch.tensor([7]))
    assert T.ToUndirected()(one).y.tolist() == [7]
    two = Data(edge_index=EDGES[:, :2], num_nodes=3, y=torch.tensor([8]))
    none = Data(edge_index=EDGES[:, :0], num_nodes=3, y=torch.tensor([9]))
    out = T.ToUndirected()(Batch.from_data_list([two, none]))
    assert out.y.tolist() == [8, 9]


def test_a_batch_splits_after_an_edit():
    data = graph(edge_attr=torch.arange(4.), edge_names=list('abcd'))
    batch = Batch.from_data_list([data, data], follow_batch=['edge_attr'])
    out = batch.edge_subgraph(torch.tensor([5, 0, 7]))
    assert out.edge_attr_batch.tolist() == [1, 0, 1]
    assert out.edge_attr_ptr.tolist() == [0, 1, 3]
    assert out[1].edge_index.tolist() == [[0, 1], [1, 1]]
    assert (out[1].edge_attr.tolist(), out[1].edge_names) == ([1, 3], [*'bd'])


def test_a_split_does_not_double_a_loop():
    data = Data(edge_index=torch.tensor([[0, 0, 1], [0, 1, 0]]), num_nodes=4,
                edge_names=['loop', 'link', 'link'])
    out = T.RandomLinkSplit(0, 0, is_undirected=True)(data)[0]
    assert sorted(out.edge_names) == ['link', 'link', 'loop']
    assert sorted(out.edge_index.t().tolist()) == [[0, 0], [0, 1], [1, 0]]


def test_repeated_loops_merge_with_all_their_attributes():
    data = Data(edge_index=torch.tensor([[0, 0, 0], [0, 1, 0]]), num_nodes=2,
                edge_attr=torch.tensor([2.0, 7,
                                        3]), edge_type=torch.tensor([4, 5, 4]))
    out = T.AddRemainingSelfLoops()(data)
    assert out.edge_index.tolist() == [[0, 0, 1], [1, 0, 1]]
    assert out.edge_attr.tolist() == [7, 5, 0]
    assert out.edge_type.tolist() == [5, 4, 0]


def test_each_attribute_of_the_edges_becomes_dense():
    data = Data(edge_index=torch.tensor([[1, 0, 1], [0, 1, 0]]), num_nodes=2,
                edge_weight=torch.tensor([2.0, 7, 3]), edge_name=list('aba'),
                edge_type=torch.tensor([4, 5, 4]))
    out = T.ToDense()(data)
    assert out.adj.tolist() == out.edge_weight.tolist() == [[0, 7], [5, 0]]
    assert out.edge_type.tolist() == [[0, 5], [4, 0]]
    assert out.edge_name == [[None, 'b'], ['a', None]]
    del data.edge_weight
    assert T.ToDense()(data).adj.tolist() == [[0, 1], [2, 0]]
