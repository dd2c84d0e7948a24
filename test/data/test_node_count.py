import numpy as np
import pytest
import torch

from torch_geometric import EdgeIndex
from torch_geometric.data import Data, HeteroData

EDGES, SEEDS = torch.tensor([[0, 1, 2], [1, 2, 3]]), torch.tensor([1, 2])

pytestmark = pytest.mark.filterwarnings('ignore:Unable to accurately infer')


@pytest.mark.parametrize('attrs, count', [
    (dict(seed_nodes=SEEDS, edge_index=EDGES), 4),
    (dict(root_node=torch.tensor(1), edge_index=EDGES), 4),
    (dict(node_idx=np.arange(2), node_year=np.ones(6), edge_index=EDGES), 6),
    (dict(seed_nodes=SEEDS, node_feat=torch.ones(7, 1)), 7),
    (dict(seed_nodes=SEEDS, edge_index=EdgeIndex(EDGES,
                                                 sparse_size=(5, 5))), 5),
    (dict(seed_nodes=SEEDS, adj_t=torch.eye(8).to_sparse()), 8),
    (dict(node_id=torch.arange(9), edge_index=EDGES), 9),
])
def test_a_short_attribute_does_not_count(attrs, count):
    assert Data(**attrs).num_nodes == count


def test_each_type_has_its_own_end_and_follows_edits():
    data = HeteroData()
    data['a'].seed_nodes, data['a'].node_id = SEEDS, torch.arange(3)
    data['b'].node_id, data['b'].node_year = torch.arange(3), torch.ones(5)
    data['a', 'b'].edge_index = EDGES.clone()
    assert (data['a'].num_nodes, data['b'].num_nodes) == (3, 5)
    data['a', 'b'].edge_index[1] -= 1
    assert data['b'].num_nodes == 3
