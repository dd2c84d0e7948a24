import torch

from torch_geometric.data import Data
from torch_geometric.loader import GraphSAINTSampler
from torch_geometric.testing import withPackage


class InTurn(GraphSAINTSampler):
    turn = 0

    def _sample_nodes(self, batch_size):
        self.turn += 1
        return torch.tensor([0, 1 + self.turn % 3])


@withPackage('torch_sparse')
def test_the_sum_over_the_neighbors_is_unbiased():
    star = torch.tensor([[0, 0, 0, 1, 2, 3], [1, 2, 3, 0, 0, 0]])
    data = Data(x=torch.arange(4), edge_index=star)
    total, seen = torch.zeros(4), torch.zeros(4)
    for batch in InTurn(data, 1, num_steps=3, sample_coverage=3, log=False):
        total.index_add_(0, batch.x[batch.edge_index[1]], batch.edge_norm)
        seen[batch.x] += 1
    assert (total / seen).tolist() == [3, 1, 1, 1]
