import pytest
import torch

from torch_geometric.sampler.utils import sort_csc


@pytest.mark.parametrize('count', [0, 30, 3000])
def test_the_edges_of_a_node_keep_their_order(count):
    row, col = torch.randint(7, (2, count))
    wanted = sorted(range(count), key=col.tolist().__getitem__)
    assert sort_csc(row, col)[2].tolist() == wanted
