import pytest
import torch
from scipy.stats import chisquare

from torch_geometric import backend
from torch_geometric.data import Data
from torch_geometric.loader import (
    GraphSAINTEdgeSampler,
    GraphSAINTNodeSampler,
    GraphSAINTRandomWalkSampler,
    ShaDowKHopSampler,
)
from torch_geometric.utils import k_hop_subgraph

SAINT = {
    'nodes':
    GraphSAINTNodeSampler,
    'edges':
    GraphSAINTEdgeSampler,
    'walks':
    lambda *args, **options: GraphSAINTRandomWalkSampler(
        *args, walk_length=2, **options),
}


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def graph(dtype=torch.long):
    return Data(edge_index=torch.randint(28, (2, 90),
                                         dtype=dtype), x=torch.arange(30),
                y=-torch.arange(30), edge_attr=torch.arange(90))


def between(data, nodes):
    is_inside = torch.isin(data.edge_index, nodes).all(dim=0)
    return data.edge_attr[is_inside].tolist()


@pytest.mark.parametrize('dtype', [torch.int32, torch.int64])
@pytest.mark.parametrize('name', SAINT)
def test_saint_gives_induced_subgraphs(name, dtype):
    data = graph(dtype)
    loader = SAINT[name](data, 6, num_steps=4, sample_coverage=5, log=False)
    for out in loader:
        assert sorted(out.edge_attr.tolist()) == between(data, out.x)
        assert torch.equal(out.x[out.edge_index],
                           data.edge_index[:, out.edge_attr].long())
        assert out.node_norm.shape == out.x.shape
        assert out.edge_norm.shape == out.edge_attr.shape


@pytest.mark.parametrize('use_extensions', [None, True])
def test_saint_draws_edges_by_inverse_degrees(monkeypatch, use_extensions):
    monkeypatch.setattr(backend, 'use_extensions', use_extensions)
    row, col = torch.tensor([[0, 0, 1, 2, 3], [1, 2, 2, 0, 0]])
    data = Data(edge_index=torch.stack([row, col]), num_nodes=4)
    ends = GraphSAINTEdgeSampler(data, 1)._sample_nodes(20_000)
    seen = (4 * ends[:, 1] + ends[:, 0]).bincount()[4 * row + col]
    odds = torch.tensor([.5 + 1, .5 + .5, 1 + .5, 1 + .5, 1 + .5]).double()
    assert chisquare(seen, odds / odds.sum() * 20_000).pvalue > 1e-3


@pytest.mark.parametrize('num_neighbors', [-1, 2])
def test_shadow_gives_an_induced_subgraph_for_each_root(num_neighbors):
    data, roots = graph(), torch.tensor([3, 29, 3, 11])
    out, = ShaDowKHopSampler(data, 2, num_neighbors, roots, batch_size=4)
    assert torch.equal(out.x[out.root_n_id], roots)
    assert torch.equal(out.y, -roots)
    assert torch.equal(out.x[out.edge_index], data.edge_index[:,
                                                              out.edge_attr])
    source, target = out.batch[out.edge_index]
    assert torch.equal(source, target)
    for i, root in enumerate(roots.tolist()):
        nodes = out.x[out.ptr[i]:out.ptr[i + 1]]
        reach = k_hop_subgraph(root, 2, data.edge_index, num_nodes=30)[0]
        if num_neighbors < 0:
            assert torch.equal(nodes, reach)
        assert torch.isin(nodes, reach).all()
        assert num_neighbors < 0 or len(nodes) <= 1 + 2 + 4
        assert sorted(out.edge_attr[source == i].tolist()) == between(
            data, nodes)


@pytest.mark.parametrize('name', [*SAINT, 'shadow'])
def test_workers_change_no_batch(name):
    def run(num_workers):
        torch.manual_seed(1)
        if name == 'shadow':
            loader = ShaDowKHopSampler(graph(), 2, 2, batch_size=8,
                                       shuffle=True, num_workers=num_workers)
        else:
            loader = SAINT[name](graph(), 6, num_steps=4, sample_coverage=1,
                                 log=False, num_workers=num_workers)
        return [[value.tolist() for _, value in out if torch.is_tensor(value)]
                for out in loader]

    assert run(0) == run(2)


def test_an_index_out_of_range_is_refused():
    data = graph()
    data.edge_index[0, 0] = 10**7
    with pytest.raises(IndexError, match='10000000'):
        GraphSAINTNodeSampler(data, 2)
    with pytest.raises(IndexError, match='10000000'):
        ShaDowKHopSampler(data, 2, 2)
