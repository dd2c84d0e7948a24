import pytest
import torch

from torch_geometric import nn

EDGES = torch.tensor([[0, 1, 1, 2], [1, 0, 2, 1]])


@pytest.mark.parametrize('autocast', [False, True])
def test_scores_past_the_range_of_float16(autocast):
    conv = nn.TransformerConv(1, 4, root_weight=False, bias=False)
    for lin in [conv.lin_query, conv.lin_key, conv.lin_value]:
        torch.nn.init.ones_(lin.weight)
    x = torch.tensor([[300.0], [200], [100]])
    with torch.autocast('cpu', torch.float16, enabled=autocast):
        out = conv(x, EDGES) if autocast else conv.half()(x.half(), EDGES)
    # Each node takes its largest neighbour alone.
    assert out[:, 0].tolist() == [200, 300, 200]
