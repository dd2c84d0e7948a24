import torch

from torch_geometric import nn


def test_each_graph_has_its_own_softmax():
    pool = nn.ClusterPooling(1, 'log_softmax', threshold=-9.0)
    x, edges = torch.randn(2, 1), torch.tensor([[0, 1], [1, 0]])
    alone = pool(x, edges, torch.tensor([0, 0]))[0]
    both = pool(x.repeat(2, 1), torch.cat([edges, edges + 2], dim=1),
                torch.tensor([0, 0, 1, 1]))[0]
    torch.testing.assert_close(both, alone.repeat(2, 1))
