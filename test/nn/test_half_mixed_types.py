import pytest
import torch

from torch_geometric import nn

EDGES = torch.tensor([[0, 1, 1, 2], [1, 0, 2, 1]])


@pytest.mark.parametrize('make', [
    lambda: nn.MFConv(4, 4),
    lambda: nn.ClusterGCNConv(4, 4, 0.5, add_self_loops=False),
])
def test_layers_keep_to_one_type(make):
    torch.manual_seed(0)
    layer, x = make(), 300 + 30 * torch.randn(3, 4)
    expected = layer(x, EDGES)
    with torch.autocast('cpu', torch.float16):
        outs = [layer(x, EDGES)]
    outs.append(layer.half()(x.half(), EDGES))
    assert all(
        (out - expected).norm() < 0.01 * expected.norm() for out in outs)
