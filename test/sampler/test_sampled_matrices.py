import pytest
import torch

from torch_geometric.data import Data
from torch_geometric.loader import NodeLoader
from torch_geometric.sampler import NeighborSampler
from torch_geometric.testing import withPackage
from torch_geometric.typing import SparseTensor


@withPackage('torch_sparse')
@pytest.mark.parametrize('direction', ['forward', 'backward'])
@pytest.mark.parametrize('key', ['adj', 'adj_t'])
def test_entries_and_their_attributes(key, direction):
    dense = torch.rand(6, 6) * (torch.rand(6, 6) < 0.5)
    matrix = SparseTensor.from_dense(dense if key == 'adj' else dense.t())
    data = Data(x=torch.arange(6), edge_attr=matrix.storage.value())
    data[key] = matrix
    sampler = NeighborSampler(data, [-1], sample_direction=direction)
    for batch in NodeLoader(data, sampler, batch_size=3):
        expected = dense[batch.x][:, batch.x]
        (expected.t() if direction == 'forward' else expected)[3:] = 0
        found = batch[key] if key == 'adj' else batch[key].t()
        assert found.to_dense().equal(expected)
        assert batch.edge_attr.equal(batch[key].storage.value())
        assert batch.edge_attr.equal(data.edge_attr[batch.e_id])
