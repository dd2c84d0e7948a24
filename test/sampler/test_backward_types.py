import pytest
import torch

from torch_geometric.data import HeteroData
from torch_geometric.loader import NodeLoader
from torch_geometric.sampler import NeighborSampler, NumNeighbors
from torch_geometric.testing import onlyNeighborSampler

THERE, BACK = ('a', 'to', 'b'), ('b', 'to', 'a')


@onlyNeighborSampler
@pytest.mark.parametrize('weight_attr', [None, 'weight'])
@pytest.mark.parametrize('form', [dict, NumNeighbors])
def test_each_type_keeps_what_is_its_own(form, weight_attr):
    data = HeteroData(a={'num_nodes': 3}, b={'num_nodes': 3})
    data[THERE].edge_index = torch.tensor([[2, 0, 1], [0, 1, 2]])
    data[THERE].weight = torch.tensor([1.0, 2.0, 0.0])
    data[BACK].edge_index = torch.tensor([[1, 2, 0], [0, 1, 2]])
    data[BACK].weight = torch.tensor([4.0, 5.0, 6.0])
    sampler = NeighborSampler(data, form({
        THERE: [1],
        BACK: [0]
    }), weight_attr=weight_attr, sample_direction='backward')
    batch, = NodeLoader(data, sampler, ('a', [0, 2]), batch_size=2)
    assert batch['b'].n_id.tolist() == [1, 0]
    assert batch[THERE].weight.tolist() == [2, 1]
