import torch

from torch_geometric import nn


def test_edge_pooling_breaks_ties_by_the_order_of_the_edges():
    chain = torch.arange(60).unfold(0, 2, 1).t()  # Each score is one.
    pool, batch = nn.EdgePooling(1), torch.zeros(60).long()
    cluster = pool(torch.randn(60, 1), chain, batch)[3].cluster
    assert cluster.equal(torch.arange(60) // 2)
