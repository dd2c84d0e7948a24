import pytest
import torch

from torch_geometric.data import Data
from torch_geometric.loader import ClusterData


class InOrder(ClusterData):
    def _metis(self, edge_index, num_nodes):
        return torch.arange(num_nodes) // 2


def test_negative_index():
    data = Data(x=torch.arange(6), edge_index=torch.tensor([[0, 1], [1, 0]]))
    parts = InOrder(data, 3, log=False)
    assert [sorted(parts[i].x.tolist()) for i in (-3, -2, -1)] == [[0, 1],
                                                                   [2, 3],
                                                                   [4, 5]]
    with pytest.raises(IndexError):
        parts[-4]
