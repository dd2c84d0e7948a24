import torch

from torch_geometric import nn

ADJ = torch.tensor([[0.0, 1, 2], [2, 0, 0], [1, 1, 0]])


def test_the_first_instance_does_not_decide_for_the_class():
    class Conv(nn.GraphConv):
        pass

    Conv(1, 1, aggr='std')
    conv, x = Conv(1, 1), torch.randn(3, 1)
    expected = conv.lin_rel(ADJ @ x) + conv.lin_root(x)
    torch.testing.assert_close(conv(x, ADJ.to_sparse_csr()), expected)
