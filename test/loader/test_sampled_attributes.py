import numpy as np
import pytest
import torch

from torch_geometric import loader
from torch_geometric.data import Data
from torch_geometric.testing import withPackage

SOURCE = torch.tensor([3, 0, 5, 1, 4, 2])
PAIRS = torch.tensor([[4, 0, 3, 2], [3, 5, 4, 3]])


def ring():
    return Data(x=torch.arange(6), names=list('abcdef'),
                letters=np.array(list('abcdef')), edge_attr=SOURCE,
                edge_index=torch.stack([SOURCE, (SOURCE + 1) % 6]),
                edge_label_index=PAIRS, edge_label=torch.arange(4),
                scale=torch.tensor(2.0))


def check(batch):
    nodes = batch.x.tolist()
    assert batch.names == list(batch.letters) == ['abcdef'[i] for i in nodes]
    assert batch.edge_attr.equal(batch.x[batch.edge_index[0]])
    assert batch.x[batch.edge_label_index].equal(PAIRS[:, batch.edge_label])
    groups = batch.get('batch', batch.x * 0)
    assert groups[batch.edge_label_index].diff(dim=0).eq(0).all()
    assert batch.edge_label.tolist() == [
        i for i, pair in enumerate(PAIRS.t()) for group in groups.unique()
        if torch.isin(pair, batch.x[groups == group]).all()
    ]


@pytest.mark.parametrize('make', [
    lambda g: loader.NeighborLoader(g, [1, 1], batch_size=2),
    lambda g: loader.NeighborLoader(g, [1, 1], batch_size=2, disjoint=True),
    lambda g: loader.ShaDowKHopSampler(g, 2, 2, batch_size=3),
    lambda g: loader.GraphSAINTNodeSampler(g, 6, num_steps=5),
])
def test_attributes_follow(make):
    for batch in make(ring()):
        check(batch)


@withPackage('pymetis')
@pytest.mark.parametrize('sparse_format', ['csr', 'csc'])
def test_clusters(sparse_format):
    parts = loader.ClusterData(ring(), 3, log=False,
                               sparse_format=sparse_format)
    for batch in [*parts, *loader.ClusterLoader(parts, batch_size=2)]:
        check(batch)


@withPackage('pymetis')
def test_clusters_that_nothing_but_edges_counts():
    edges = torch.tensor([[0, 1, 1, 2, 3, 4, 4, 5], [1, 0, 2, 1, 4, 3, 5, 4]])
    data = Data(edge_index=edges, color=torch.arange(6), cost=edges[0] * 10)
    for part in loader.ClusterData(data, 2, log=False):
        assert part.num_nodes == 3
        assert part.cost.equal(part.color[part.edge_index[0]] * 10)


def test_labels_of_the_edges_stay_with_them():
    data = ring()
    data.edge_label_index, data.edge_label = data.edge_index.clone(), SOURCE
    for batch in loader.NeighborLoader(data, [1], batch_size=2):
        assert batch.edge_label_index.equal(batch.edge_index)
        assert batch.edge_label.equal(batch.edge_attr)


def test_pairs_that_change_between_epochs():
    data = ring()
    data.edge_label_index = PAIRS.clone()
    batches = loader.NeighborLoader(data, [1], input_nodes=torch.tensor([4]))
    assert next(iter(batches)).edge_label.tolist() == [0, 2]
    data.edge_label_index[0, 0] = 1
    assert next(iter(batches)).edge_label.tolist() == [2]
