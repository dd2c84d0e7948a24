import pytest
import torch

from torch_geometric import nn


@pytest.mark.parametrize('dtype', [torch.float16, torch.float64])
def test_an_equilibrium_in_another_type(dtype):
    torch.manual_seed(0)
    aggr, x = nn.EquilibriumAggregation(2, 2, [4]), torch.randn(6, 2)
    expected = aggr(x)
    out = aggr.to(dtype)(x.to(dtype))
    assert out.dtype == dtype
    assert (out - expected).norm() < 0.01 * expected.norm()
