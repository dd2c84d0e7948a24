import pytest
import torch
from torch import Tensor

from torch_geometric.nn import GATConv, GATv2Conv


class Model(torch.nn.Module):
    def __init__(self, conv):
        super().__init__()
        self.conv = conv

    def forward(self, x: Tensor, edge_index: Tensor):
        _, (_, alpha) = self.conv(x, edge_index, return_attention_weights=True)
        return self.conv(x, edge_index), alpha


@pytest.mark.parametrize('layer', [GATConv, GATv2Conv])
@pytest.mark.skipif(not hasattr(torch.jit, 'script'),
                    reason='needs TorchScript')
def test_gat_scripts(layer):
    x, edge_index = torch.randn(3, 4), torch.tensor([[0, 1], [2, 2]])
    model = Model(layer(4, 5, heads=2))
    out, alpha = torch.jit.script(model)(x, edge_index)
    assert torch.allclose(out, model.conv(x, edge_index))

    # Two edges and a loop reach node 2. The other nodes have only their loop.
    assert torch.allclose(alpha[[0, 1, 4]].sum(dim=0), torch.ones(2))
    assert alpha[[2, 3]].tolist() == [[1, 1], [1, 1]]


@pytest.mark.parametrize('layer', [GATConv, GATv2Conv])
def test_gat_returns_weights_only_for_a_true_value(layer):
    conv, inputs = layer(4, 5), (torch.randn(2, 4), torch.tensor([[0], [1]]))
    assert isinstance(conv(*inputs, return_attention_weights=False), Tensor)
    assert isinstance(conv(*inputs, return_attention_weights=1), tuple)
