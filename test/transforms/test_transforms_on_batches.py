import torch

import torch_geometric.transforms as T
from torch_geometric import corrections
from torch_geometric.data import Batch, Data

EDGES = torch.tensor([[0, 1], [1, 0]])


def batch():
    return Batch.from_data_list([
        Data(pos=torch.tensor([[start], [start + length]]), edge_index=EDGES)
        for start, length in [(0., 2.), (10., 4.)]
    ], follow_batch=['pos'])


def test_each_graph_has_its_own_center_and_scale():
    data = batch()
    data.note, data.charge = 'kept', torch.arange(4)
    out = T.Center()(data)
    assert out.pos.flatten().tolist() == [-1, 1, -2, 2]
    assert out.note == 'kept' and out.charge.equal(data.charge)
    assert out.pos_batch.tolist() == [0, 0, 1, 1]
    assert T.Distance()(data).edge_attr.flatten().tolist() == [1, 1, 1, 1]


def test_each_graph_has_its_own_virtual_node():
    out = T.VirtualNode()(batch())
    assert out.ptr.tolist() == [0, 3, 6]
    assert out.batch[out.edge_index[0]].equal(out.batch[out.edge_index[1]])


def test_the_mode_stock_undoes_it():
    with corrections.set_corrected_results('stock'):
        assert T.Center()(
            batch()).pos.flatten().tolist() == [-6.5, -4.5, 3.5, 7.5]


def test_graphs_with_one_smallest_value_are_normalized_at_once(monkeypatch):
    def normalized(*rows):
        graphs = [Data(x=torch.tensor([row])) for row in rows]
        return T.NormalizeFeatures()(Batch.from_data_list(graphs)).x.tolist()

    assert normalized([0., 2.], [-1., 5.]) == [[0, 1], [0, 1]]
    monkeypatch.delattr(Batch, 'to_data_list')
    assert normalized([0., 2.], [4., 0.]) == [[0, 1], [1, 0]]
