import pytest
import torch

from torch_geometric.data import Data, HeteroData
from torch_geometric.loader import NeighborSampler
from torch_geometric.nn import PANConv
from torch_geometric.transforms import ToSparseTensor


@pytest.mark.parametrize('edge', [[3, 0], [0, 3], [0, -9], [-1, 0]])
@pytest.mark.parametrize('use', [
    lambda x, edges: PANConv(2, 2, 2)(x, edges),
    lambda x, edges: ToSparseTensor()(Data(x, edges)),
    lambda x, edges: NeighborSampler(edges, [2], num_nodes=len(x)),
])
def test_a_sparse_matrix_gets_no_index_out_of_range(use, edge):
    with pytest.raises(IndexError, match="in 'edge_index', but there are 3"):
        use(torch.ones(3, 2), torch.tensor([edge, [1, 2]]).t())


def test_each_end_is_held_to_its_own_node_type():
    data = HeteroData()
    data['a'].num_nodes, data['b'].num_nodes = 1, 3
    data['a', 'b'].edge_index = torch.tensor([[0], [2]])
    adj_t = ToSparseTensor()(data)['a', 'b'].adj_t
    assert adj_t.to_dense().tolist() == [[0], [0], [1]]


def test_an_int32_index_makes_the_same_matrix():
    data = Data(edge_index=torch.tensor([[0], [1]]).int(), num_nodes=2)
    assert ToSparseTensor()(data).adj_t.to_dense().tolist() == [[0, 0], [1, 0]]
