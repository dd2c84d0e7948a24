import pytest
import torch
from scipy.stats import chisquare

from torch_geometric import _ops, backend
from torch_geometric.data import HeteroData
from torch_geometric.loader import HGTLoader


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def graph(num_edges):
    data = HeteroData()
    data['a'].x, data['b'].x = torch.arange(30), torch.arange(20)
    data['lone'].x = torch.arange(3)
    for source, target in ['aa', 'ab', 'ba']:
        data[source, target].edge_index = torch.stack([
            torch.randint(data[end].num_nodes, (num_edges, ))
            for end in (source, target)
        ])
    return data


@pytest.mark.parametrize('num_edges', [200, 3000])  # Degrees of 10 and of 100.
def test_edges_are_those_between_the_nodes(num_edges):
    data = graph(num_edges)
    out = HGTLoader(data, [4, 3], 'a')([5, 7])
    assert out['a'].n_id[:2].tolist() == [5, 7]
    assert [len(set(out[kind].x.tolist()))
            for kind in out.node_types] == [9, 7, 0]
    for kind in data.edge_types:
        sources, targets = out[kind[0]].n_id, out[kind[2]].n_id
        row, col = out[kind].edge_index
        edges = data[kind].edge_index
        assert torch.equal(edges[:, out[kind].e_id],
                           torch.stack([sources[row], targets[col]]))
        if num_edges == 200:
            inside = torch.isin(edges[0], sources) & torch.isin(
                edges[1], targets)
            assert torch.equal(out[kind].e_id.sort()[0],
                               inside.nonzero()[:, 0])


def test_a_node_is_drawn_by_the_square_of_its_budget():
    data = HeteroData()
    data['a'].num_nodes, data['b'].num_nodes = 2, 3
    data['b', 'a'].edge_index = torch.tensor([[0, 0, 1, 2, 2], [0, 1, 1, 1,
                                                                1]])
    loader = HGTLoader(data, [1], 'a')
    drawn = torch.cat([loader([0, 1])['b'].n_id for _ in range(1000)])
    odds = torch.tensor([1 + 1 / 4, 1 / 4, 2 / 4], dtype=torch.float64)**2
    assert chisquare(drawn.bincount(), 1000 * odds / odds.sum()).pvalue > 1e-3


def test_workers_and_back_ends_change_no_batch(monkeypatch):
    def run(kernels, num_workers):
        monkeypatch.setattr(backend, 'kernels', kernels)
        torch.manual_seed(1)
        loader = HGTLoader(graph(3000), [4, 3], 'a', batch_size=8,
                           shuffle=True, num_workers=num_workers)
        return [out['b', 'a'].e_id.tolist() for out in loader]

    assert run(_ops.installed_backends()[0], 0) == run('reference', 2)
