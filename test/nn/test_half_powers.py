import pytest
import torch

from torch_geometric import nn

EDGES = torch.tensor([[0, 1, 1, 2], [1, 0, 2, 1]])


@pytest.mark.skipif(not hasattr(torch.jit, 'script'),
                    reason='needs TorchScript')
def test_a_fixed_power_still_scripts():
    aggr = torch.jit.script(nn.PowerMeanAggregation(2.0))
    assert aggr(torch.tensor([[1.0], [7.0]]), torch.tensor([0, 0])).item() == 5


@pytest.mark.parametrize('autocast', [False, True])
@pytest.mark.parametrize('make', [
    lambda: nn.EGConv(4, 8, ['std']),
    lambda: nn.SAGEConv(4, 4, nn.PowerMeanAggregation(3.0)),
])
def test_features_near_300_in_float16(make, autocast):
    torch.manual_seed(0)
    layer, x = make(), torch.randint(250, 350, (3, 4)).float()
    expected = layer(x, EDGES)
    with torch.autocast('cpu', torch.float16, enabled=autocast):
        out = layer(x, EDGES) if autocast else layer.half()(x.half(), EDGES)
    assert (out - expected).norm() < 0.01 * expected.norm()


@pytest.mark.parametrize('given, own', [(torch.half, torch.float),
                                        (torch.float, torch.half)])
def test_one_wide_operand_keeps_the_power_wide(given, own):
    aggr = nn.PowerMeanAggregation(2.0, learn=True).to(own)
    assert aggr(torch.ones(3, 2, dtype=given)).dtype == torch.float32
