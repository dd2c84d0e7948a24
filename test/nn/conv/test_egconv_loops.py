import torch

from torch_geometric import nn


def test_the_last_isolated_node_gets_a_loop_too():
    conv, x = nn.EGConv(2, 8, ['sum']), torch.randn(3, 2)
    last = conv(x, torch.tensor([[0], [1]]))[2]
    first = conv(x.flip(0), torch.tensor([[2], [1]]))[0]
    torch.testing.assert_close(last, first)
    assert not torch.allclose(last, conv.bias)
