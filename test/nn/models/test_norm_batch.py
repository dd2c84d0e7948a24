import pytest
import torch

from torch_geometric import nn
from torch_geometric.corrections import set_corrected_results

EDGES = torch.tensor([[0, 1, 2, 3, 4], [1, 2, 0, 4, 3]])
BATCH = torch.tensor([0, 0, 0, 1, 1])


@pytest.mark.parametrize('block', ['plain', 'res+'])
def test_deep_gcn_standardises_each_graph(block):
    with set_corrected_results(True):
        layer = nn.DeepGCNLayer(nn.SimpleConv(), nn.InstanceNorm(1),
                                block=block)
    x, loops = torch.tensor([[0.0], [2], [10], [30]]), torch.arange(4)
    out = layer(x, loops.repeat(2, 1),
                batch=loops // 2) - x * (block == 'res+')
    assert out.view(-1).tolist() == pytest.approx([-1, 1, -1, 1], abs=1e-3)


@pytest.mark.parametrize('cls', [nn.GIN, nn.EdgeCNN])
def test_the_mlp_of_a_layer_normalises_each_graph(cls, monkeypatch):
    monkeypatch.setattr('torch_geometric.corrections._warned', set())
    x = torch.randn(5, 4)
    with pytest.warns(UserWarning, match='mixes the graphs'):
        cls(4, 4, 2, norm='graph_norm')(x, EDGES, batch=BATCH)
    with set_corrected_results(True):
        model = cls(4, 4, 2, norm='graph_norm')
    torch.testing.assert_close(
        model(x, EDGES, batch=BATCH)[:3], model(x[:3], EDGES[:, :3]),
        atol=1e-4, rtol=1e-4)
