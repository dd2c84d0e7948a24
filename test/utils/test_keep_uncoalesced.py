import torch

from torch_geometric.utils import to_edge_index


def test_reading_a_matrix_does_not_mark_it_coalesced():
    adj = torch.sparse_coo_tensor([[0, 0], [0, 0]], [1.0, 2.0])
    to_edge_index(adj)
    assert adj.coalesce().values().tolist() == [3]
