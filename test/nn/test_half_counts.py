import pytest
import torch

from torch_geometric import nn

EDGES = torch.tensor([[0, 1, 1, 2], [1, 0, 2, 1]])


@pytest.mark.parametrize('nodes', [5001, 70_000])
def test_top_k_keeps_half_of_the_nodes(nodes):
    out = nn.TopKPooling(1).half()(torch.randn(nodes, 1).half(), EDGES)[0]
    assert len(out) == (nodes + 1) // 2


@pytest.mark.parametrize('given, own', [(torch.half, torch.float),
                                        (torch.float, torch.half)])
def test_one_wide_operand_keeps_the_result_wide(given, own):
    x, index = torch.ones(3, 2, dtype=given), torch.tensor([0, 0, 1])
    scaler = nn.DegreeScalerAggregation('sum', 'linear', torch.tensor([0, 1]))
    assert scaler.to(own)(x, index).dtype == torch.float32
    assert nn.TopKPooling(2).to(own)(x, EDGES)[0].dtype == torch.float32
