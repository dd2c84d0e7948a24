import pytest
import torch

from torch_geometric.data import HeteroData
from torch_geometric.loader import HGTLoader, NeighborLoader

FIRST, SECOND = ('a', 'b__c', 'd'), ('a__b', 'c', 'd')

pytestmark = pytest.mark.filterwarnings('ignore:.*double underscores')


def graph():
    data = HeteroData()
    for name in ('a', 'a__b', 'd'):
        data[name].num_nodes = 3
    data[FIRST].edge_index = torch.tensor([[0], [0]])
    data[SECOND].edge_index = torch.tensor([[2], [1]])
    return data


@pytest.mark.parametrize('cls', [NeighborLoader, HGTLoader])
def test_names_that_join_to_one_string(cls):
    batch, = cls(graph(), [5], 'd', batch_size=3)
    assert batch['a'].n_id[batch[FIRST].edge_index[0]].tolist() == [0]
    assert batch['a__b'].n_id[batch[SECOND].edge_index[0]].tolist() == [2]


def test_fan_outs_by_such_names():
    with pytest.raises(ValueError, match="join to 'a__b__c__d'"):
        NeighborLoader(graph(), {FIRST: [1], SECOND: [0]}, 'd')
