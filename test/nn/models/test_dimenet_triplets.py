import pytest
import torch

from torch_geometric.nn.models.dimenet import triplets


@pytest.mark.parametrize('num_edges', [0, 1, 60])
@pytest.mark.parametrize('dtype', [torch.int32, torch.int64])
def test_triplets_are_all_paths_that_do_not_turn_back(num_edges, dtype):
    torch.manual_seed(0)
    edge_index = torch.randint(9, (2, num_edges), dtype=dtype)
    edges = list(enumerate(edge_index.t().tolist()))
    expected = sorted((ji, k, kj, j, i) for ji, (j, i) in edges
                      for kj, (k, end) in edges if end == j and k != i)

    col, row, i, j, k, kj, ji = triplets(edge_index, num_nodes=10)
    assert torch.equal(torch.stack([row, col]), edge_index)
    found = torch.stack([ji, k, kj, j, i]).t().tolist()
    assert list(map(tuple, found)) == expected
