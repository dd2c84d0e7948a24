import pytest
import torch

from torch_geometric.data import Data, HeteroData
from torch_geometric.sampler import NeighborSampler

EDGES = dict(edge_index=torch.tensor([[0], [1]]), w=torch.ones(3).long())


def test_more_values_than_edges():
    with pytest.raises(ValueError, match="'w' must have one entry"):
        NeighborSampler(Data(num_nodes=3, **EDGES), [1], weight_attr='w')
    data = HeteroData({'a': {'num_nodes': 3}, ('a', 'to', 'a'): EDGES})
    with pytest.raises(ValueError, match="'w' must have one entry"):
        NeighborSampler(data, [1], time_attr='w')
