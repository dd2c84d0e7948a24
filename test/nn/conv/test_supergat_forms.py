import pytest
import torch

from torch_geometric import EdgeIndex
from torch_geometric.nn import SuperGATConv
from torch_geometric.utils import to_torch_csr_tensor

EDGES = torch.tensor([[0, 1, 0], [1, 0, 2]])


@pytest.mark.parametrize('form', [
    EdgeIndex,
    lambda edges: to_torch_csr_tensor(edges.flip(0), size=3),
])
def test_training_takes_each_edge_and_loop_as_a_positive(form):
    conv = SuperGATConv(2, 2)
    conv(torch.ones(3, 2), form(EDGES))
    assert int(conv.att_y.sum()) == 6
