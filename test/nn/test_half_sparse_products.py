import pytest
import torch

from torch_geometric import nn

EDGES = torch.tensor([[0, 1, 1, 2], [1, 0, 2, 1]])


@pytest.mark.parametrize('autocast', [False, True])
def test_the_square_of_a_path_in_half_precision(autocast):
    weight = torch.ones(4, dtype=torch.float if autocast else torch.half)
    with torch.autocast('cpu', torch.float16, enabled=autocast):
        edges, out = nn.GraphUNet(1, 1, 1, 1).augment_adj(EDGES, weight, 3)
    assert edges.tolist() == [[0, 0, 1, 1, 2, 2], [1, 2, 0, 2, 0, 1]]
    assert out.dtype == weight.dtype and out.tolist() == [2, 1, 2, 2, 1, 2]
