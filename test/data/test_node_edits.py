import numpy as np
import pytest
import torch

import torch_geometric.transforms as T
from torch_geometric.data import Batch, Data, HeteroData

POS = torch.tensor([[9., 9, 0], [0, 0, 0], [1, 0, 0], [0, 1, 0], [1, 1, 0]])


def mesh():
    return Data(pos=POS, face=torch.tensor([[1, 2, 3], [2, 4, 3]]).t(),
                face_area=torch.tensor([5, 6]), name=list('abcde'),
                mass=np.arange(5), train_index=torch.tensor([4, 1, 2]),
                graph_index=torch.tensor([1]))


@pytest.mark.parametrize('subset', [
    torch.tensor([2, 3, 4]),
    torch.tensor([-3, -2, -1]).int(),
    [False, False, True, True, True],
])
def test_a_subgraph_renumbers_all_that_names_a_node(subset):
    out = mesh().subgraph(subset)
    assert (out.name, out.mass.tolist()) == (list('cde'), [2, 3, 4])
    assert (out.face.t().tolist(), out.face_area.tolist()) == ([[0, 2,
                                                                 1]], [6])
    assert out.train_index.tolist() == [2, 0]
    assert out.graph_index.tolist() == [1]


@pytest.mark.parametrize('subset', [[5], [-6], [True], [0.5]])
def test_a_bad_subset_is_refused(subset):
    with pytest.raises(IndexError):
        mesh().subgraph(torch.tensor(subset))


@pytest.mark.parametrize('layout',
                         [torch.strided, torch.sparse_coo, torch.sparse_csr])
def test_a_subgraph_cuts_an_adjacency_matrix(layout):
    dense, index = torch.arange(16.).view(4, 4), torch.tensor([3, 1])
    is_dense = layout == torch.strided
    data = Data(adj_t=dense if is_dense else dense.to_sparse(layout=layout),
                edge_attr=torch.arange(1., 16), num_nodes=4)
    out = data.subgraph(index)
    assert out.adj_t.to_dense().tolist() == [[15, 13], [7, 5]]
    assert is_dense or out.edge_attr.tolist() == [15, 13, 7, 5]


def test_a_subgraph_keeps_a_last_node_without_edges():
    data = Data(edge_index=torch.tensor([[0, 2], [1, 3]]))
    assert data.subgraph(torch.tensor([0, 1, 2])).num_nodes == 3


def test_a_typed_subgraph_renumbers_the_labelled_pairs():
    data = HeteroData(a={'name': list('xyz'), 'num_nodes': 3},
                      b={'num_nodes': 2})  # yapf: disable
    data['a', 'b'].update({
        'edge_index': torch.tensor([[2], [1]]),
        'edge_label_index': torch.tensor([[0, 2], [0, 1]]),
        'edge_label': torch.tensor([7, 8]),
    })
    out = data.subgraph({'a': torch.tensor([1, 2])})
    assert out['a'].name == ['y', 'z']
    assert out['a', 'b'].edge_label_index.tolist() == [[1], [1]]
    assert out['a', 'b'].edge_label.tolist() == [8]


def test_a_batch_keeps_an_emptied_last_graph():
    out = Batch.from_data_list([mesh(), mesh()]).subgraph(torch.arange(1, 4))
    assert out.ptr.tolist() == [0, 3, 3]
    assert out[0].face.t().tolist() == [[0, 1, 2]]
    assert [graph.name for graph in out.to_data_list()] == [list('bcd'), []]


def test_removing_isolated_nodes_moves_faces_and_lists():
    out = T.RemoveIsolatedNodes()(T.FaceToEdge(remove_faces=False)(mesh()))
    assert out.pos[out.face].equal(POS[mesh().face])
    assert out.name == list('bcde')


def test_a_cloud_of_one_point_is_sampled_too():
    out = T.FixedPoints(3)(Data(pos=POS[:1], y=torch.tensor([4])))
    assert out.pos.equal(POS[:1].expand(3, 3)) and out.y.tolist() == [4]


def test_a_grid_merges_the_corners_of_faces(monkeypatch):
    pos = torch.tensor([[0., 0], [0.1, 0], [1.5, 0], [0, 1.5]])
    # Finding the cells may need an extension.
    monkeypatch.setattr('torch_geometric.nn.voxel_grid',
                        lambda *_: torch.tensor([0, 0, 1, 2]))
    face = torch.tensor([[0, 1, 2], [1, 2, 3]]).t()
    out = T.GridSampling(1.0)(Data(pos=pos, face=face, num_nodes=4))
    assert (out.num_nodes, out.face.t().tolist()) == (3, [[0, 1, 2]])


def test_points_on_a_surface_get_the_features_of_their_place():
    data = mesh()
    data.x, data.num_nodes = 2 * POS + 1, 5
    out = T.SamplePoints(20)(data)
    torch.testing.assert_close(out.x, 2 * out.pos + 1)
    assert out.num_nodes == len(out.name) == 20 and 'a' not in out.name


def test_a_virtual_node_extends_lists_and_not_the_graphs_label():
    data = Data(x=torch.ones(1, 2), y=torch.tensor([4]), name=['a'],
                edge_index=torch.zeros(2, 0, dtype=torch.long))
    out = T.VirtualNode()(data)
    assert (out.name, out.y.tolist()) == (['a', None], [4])


def test_a_dense_graph_pads_each_attribute_of_the_nodes():
    data = Data(edge_index=torch.tensor([[0], [1]]), num_nodes=2,
                charge=torch.tensor([3, 4]))
    out = T.ToDense(3)(data)
    assert (out.num_nodes, out.charge.tolist()) == (3, [3, 4, 0])


def test_padding_leaves_labelled_pairs():
    edges = torch.tensor([[0], [1]])
    data = Data(edge_index=edges, edge_label_index=edges, name=['a', 'b'],
                num_nodes=2)
    out = T.Pad(3, 4)(data)
    assert out.edge_label_index.equal(edges) and out.name == ['a', 'b', None]


def test_a_mask_has_the_size_of_the_nodes_whatever_its_index_has():
    data = Data(edge_index=torch.tensor([[0, 1], [1, 2]]), num_nodes=3,
                train_index=torch.tensor([0, 1]))
    assert T.IndexToMask()(data).train_mask.tolist() == [True, True, False]
