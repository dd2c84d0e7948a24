import pytest
import torch

from torch_geometric import corrections
from torch_geometric.nn import aggr

X, INDEX = torch.ones(2, 4), torch.tensor([1, 1])


@pytest.mark.parametrize('make', [
    lambda: aggr.SetTransformerAggregation(4),
    lambda: aggr.GraphMultisetTransformer(4, k=2),
])
def test_only_the_mode_stock_gives_an_empty_set_a_value(make):
    assert not make()(X, INDEX)[0].any()
    with corrections.set_corrected_results('stock'):
        layer = make()
    assert layer(X, INDEX)[0].any()


def test_only_the_mode_stock_hides_a_nan():
    for mode in [False, 'stock']:
        with corrections.set_corrected_results(mode):
            layer = aggr.SetTransformerAggregation(4)
        out = layer(X * torch.nan, INDEX * 0)
        assert out.isnan().any() == (mode != 'stock')
