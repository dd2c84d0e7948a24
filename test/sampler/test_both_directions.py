import pytest
import torch

from torch_geometric.data import Data
from torch_geometric.loader import LinkLoader, NodeLoader
from torch_geometric.sampler import BidirectionalNeighborSampler
from torch_geometric.testing import onlyNeighborSampler

EDGES = torch.tensor([[3, 0, 2, 1, 4], [0, 2, 1, 0, 3]])


@onlyNeighborSampler
@pytest.mark.parametrize('disjoint', [False, True])
@pytest.mark.parametrize('hops', [1, 2])
def test_each_edge_comes_once_with_its_features(hops, disjoint):
    data = Data(edge_index=EDGES, edge_attr=EDGES.t(), num_nodes=6)
    sampler = BidirectionalNeighborSampler(data, [-1] * hops,
                                           disjoint=disjoint)
    for batch in NodeLoader(data, sampler):
        near = batch.n_id[:1]
        for _ in range(hops):
            touches = torch.isin(EDGES, near).any(dim=0)
            near = EDGES[:, touches]
        assert sorted(batch.e_id.tolist()) == touches.nonzero()[:, 0].tolist()
        assert batch.edge_attr.t().equal(batch.n_id[batch.edge_index])


@onlyNeighborSampler
@pytest.mark.parametrize('disjoint', [False, True])
def test_a_repeated_seed(disjoint):
    data = Data(edge_index=EDGES, num_nodes=6)
    sampler = BidirectionalNeighborSampler(data, [-1], disjoint=disjoint)
    batch, = NodeLoader(data, sampler, [4, 4, 5], batch_size=3)
    assert batch.n_id.tolist() == [4, 4, 5] + [3] * (1 + disjoint)


@onlyNeighborSampler
def test_from_links():
    data = Data(edge_index=EDGES, num_nodes=6)
    batch, = LinkLoader(data, BidirectionalNeighborSampler(data, [1]),
                        batch_size=5)
    assert batch.n_id[batch.edge_label_index].equal(EDGES)
