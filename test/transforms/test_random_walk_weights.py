import torch

import torch_geometric.transforms as T
from torch_geometric.data import Data


def test_random_walks_follow_the_weights():
    adj = torch.tensor([[0, 0.1, 0.3], [0.1, 0, 0.6], [0.3, 0.6, 0]])
    # Each edge comes twice, with half of its weight.
    data = Data(edge_index=adj.nonzero().t().repeat(1, 2),
                edge_weight=adj[adj > 0].repeat(2) / 2, num_nodes=3)
    step = adj / adj.sum(dim=1, keepdim=True)
    expected = torch.stack([step.matrix_power(k).diag() for k in (1, 2, 3)], 1)
    torch.testing.assert_close(T.AddRandomWalkPE(3, 'pe')(data).pe, expected)
