import pytest
import torch

from torch_geometric.nn import LPFormer


@pytest.mark.parametrize('layers, heads', [(1, 2), (2, 1), (3, 2)])
@pytest.mark.parametrize('thresholds', [None, [0, 0, 1], [0, 1, 1]])
def test_each_layer_learns(layers, heads, thresholds):
    torch.manual_seed(0)
    adj = 1 - torch.eye(5)
    model = LPFormer(4, 8, num_transformer_layers=layers, num_heads=heads,
                     ppr_thresholds=thresholds).eval()
    out = model(torch.tensor([[0, 1], [2, 3]]), torch.randn(5, 4),
                adj.nonzero().t(), (torch.rand(5, 5) / 5).to_sparse())
    assert out.shape == (2, )
    out.sum().backward()
    assert len(model.att_layers) == layers
    assert all(layer.att.grad.any() for layer in model.att_layers)
