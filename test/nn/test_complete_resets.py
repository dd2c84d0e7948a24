import pytest

from torch_geometric import nn
from torch_geometric.nn.attention import QFormer


@pytest.mark.parametrize('make', [
    lambda: nn.GPSConv(4, None),
    lambda: nn.RGATConv(4, 4, 2),
    lambda: nn.SetTransformerAggregation(4),
    lambda: nn.GPSE(4, 2, 4, layers_mp=1, num_node_targets=1),
    lambda: QFormer(4, 4, 4, 1, 1),
])
def test_no_trained_value_survives(make):
    model = make()
    for weight in model.parameters():
        weight.data.fill_(7)
    model.reset_parameters()
    assert not [k for k, v in model.named_parameters() if (v == 7).any()]
