import pytest
import torch

from torch_geometric import nn
from torch_geometric.corrections import set_corrected_results


@pytest.mark.parametrize('mode', [None, 'stock'])
@pytest.mark.parametrize('name', ['LSTM', 'GRU', 'LCM'])
def test_every_set_is_empty(mode, name):
    with set_corrected_results(mode):
        aggr = getattr(nn, f'{name}Aggregation')(2, 4)
    out = aggr(torch.zeros(0, 2), torch.arange(0), dim_size=3)
    assert out.equal(torch.zeros(3, 4))
