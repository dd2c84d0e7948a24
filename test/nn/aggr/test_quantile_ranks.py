import torch

from torch_geometric import nn


def test_quantiles_stay_within_their_set():
    x, index = torch.tensor([[9.0], [1], [2]]), torch.tensor([1, 2, 2])
    out = nn.QuantileAggregation(0.5, 'nearest')(x, index)
    assert out.tolist() == [[0], [9],
                            [
                                x[1:].quantile(0.5, None, False,
                                               interpolation='nearest')
                            ]]
    assert nn.MedianAggregation()(x[:0], index[:0], dim_size=1).item() == 0
