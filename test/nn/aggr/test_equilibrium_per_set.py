import torch

from torch_geometric import nn


def test_equilibrium_regularises_each_set_alone():
    aggr, x = nn.EquilibriumAggregation(2, 2, [4]), torch.randn(6, 2)
    out = aggr(x, torch.tensor([0, 0, 1, 1, 2, 2]))
    torch.testing.assert_close(out[:1], aggr(x[:2]))
