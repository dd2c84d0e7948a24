import pytest
import torch
from scipy.stats import chisquare

from torch_geometric import _ops, backend
from torch_geometric.data import Data
from torch_geometric.index import index2ptr
from torch_geometric.nn import Node2Vec
from torch_geometric.transforms import RootedRWSubgraph
from torch_geometric.utils import dropout_path, sort_edge_index, to_undirected

BACKENDS = [x for x in _ops.installed_backends() if x != 'triton']


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture(params=BACKENDS)
def kernels(request, monkeypatch):
    monkeypatch.setattr(backend, 'kernels', request.param)


def rows(edge_index, size):
    row, col = sort_edge_index(edge_index)
    return index2ptr(row, size), col


@pytest.mark.parametrize('dtype', [torch.int32, torch.int64])
def test_a_walk_follows_edges_and_stays_at_a_dead_end(kernels, dtype):
    edge_index = torch.randint(30, (2, 50), dtype=dtype)
    start = torch.arange(32, dtype=dtype).repeat(5)
    walks = _ops.random_walk(*rows(edge_index, 32), start, 6, 0.5, 2.0)
    assert walks.dtype == dtype and torch.equal(walks[:, 0], start)
    edges = set(map(tuple, edge_index.t().tolist()))
    for u, v in walks.unfold(1, 2, 1).reshape(-1, 2).tolist():
        assert (u, v) in edges or (u == v and u not in edge_index[0])


@pytest.mark.parametrize('p, q', [(1, 1), (4, 1), (0.25, 3), (2, 0.1),
                                  (0.02, 1)])
def test_steps_have_the_odds_of_node2vec(kernels, p, q):
    # From 0 to 1, and then back, to 2 beside 0, or away to 3 or twice to 4.
    edges = to_undirected(torch.tensor([[0, 0, 1, 1, 1], [1, 2, 2, 3, 4]]))
    edges = torch.cat([edges, torch.tensor([[1], [4]])], dim=1)
    start = torch.zeros(40_000, dtype=torch.long)
    walks = _ops.random_walk(*rows(edges, 5), start, 2, p, q)
    seen = walks[walks[:, 1] == 1, 2].bincount()[[0, 2, 3, 4]]
    odds = torch.tensor([1 / p, 1, 1 / q, 2 / q], dtype=torch.float64)
    assert chisquare(seen, odds / odds.sum() * seen.sum()).pvalue > 1e-3


@pytest.mark.parametrize('p, q', [(0.001, 4), (0.002, 0.5), (1e4, 1e3)])
@pytest.mark.parametrize('others', [0, 400])
def test_long_odds_at_a_hub(kernels, p, q, others):
    # From 1 to the hub 0, and then back, to 2 beside 1, or to 200 leaves.
    pairs = [(0, leaf) for leaf in range(1, 203)] + [(1, 2)]
    pairs += [(1, 203 + other) for other in range(others)]
    edges = to_undirected(torch.tensor(pairs).t())
    start = torch.ones(150_000 if others else 3000, dtype=torch.long)
    ptr, col = rows(edges, 603)
    walks = _ops.random_walk(ptr, col, start, 2, p, q)
    ends = walks[walks[:, 1] == 0, 2].clamp(max=3)
    seen = ends.bincount(minlength=4)[1:]
    odds = torch.tensor([1 / p, 1, 200 / q], dtype=torch.float64)
    assert chisquare(seen, odds / odds.sum() * seen.sum()).pvalue > 1e-3


def test_steps_are_uniform_at_a_hub(kernels):
    ptr = torch.full((40_001, ), 40_000).index_fill(0, torch.tensor(0), 0)
    start = torch.zeros(400_000, dtype=torch.long)
    walks = _ops.random_walk(ptr, torch.arange(40_000), start, 1)
    assert chisquare(walks[:, 1].bincount(minlength=40_000)).pvalue > 1e-3


@pytest.mark.parametrize('p, q', [(1, 1), (4, 0.5), (1e-9, 1), (3, 1e9)])
def test_back_ends_and_threads_walk_alike(monkeypatch, p, q):
    graph = rows(torch.randint(50, (2, 400)), 50)
    start = torch.randint(50, (40 if 1e9 in (1 / p, q) else 8000, ))
    found, threads = [], torch.get_num_threads()
    for kernels, count in [('reference', 1), (None, 1), (None, 3)]:
        monkeypatch.setattr(backend, 'kernels', kernels)
        torch.manual_seed(1)
        torch.set_num_threads(count)
        found.append(_ops.random_walk(*graph, start, 10, p, q).tolist())
    torch.set_num_threads(threads)
    assert found[0] == found[1] == found[2]


def test_bad_input_is_refused(kernels):
    ptr, col = torch.tensor([0, 1, 2]), torch.tensor([1, 0])
    start = torch.tensor([0])
    for message, args in [
        ('Found node 2 in the starts', (ptr, col, start + 2, 3)),
        ("Found node 7 in 'edge_index'", (ptr, col * 7, start, 3)),
        ('must rise', (ptr * 9, col, start, 3)),
        ("'walk_length'", (ptr, col, start, -1)),
        ("'p' and 'q'", (ptr, col, start, 3, 0.0)),
    ]:
        with pytest.raises((IndexError, ValueError), match=message):
            _ops.random_walk(*args)
    with pytest.raises(IndexError, match='index 5'):
        Node2Vec(torch.tensor([[5], [0]]), 4, 3, 2, num_nodes=2)


def test_node2vec_gives_the_same_walks_for_any_workers():
    def run(num_workers):
        torch.manual_seed(1)
        model = Node2Vec(torch.randint(20, (2, 90)), 4, 5, 3, p=2, q=0.5)
        loader = model.loader(batch_size=8, shuffle=True,
                              num_workers=num_workers)
        return [torch.cat(batch).tolist() for batch in loader]

    assert run(0) == run(2)


def test_the_users_of_walks():
    path = torch.tensor([[2, 0, 1], [3, 1, 2]])
    kept, mask = dropout_path(path, p=1.0, walk_length=1)
    assert kept.numel() == 0 and not mask.any()
    out = RootedRWSubgraph(walk_length=2)(Data(edge_index=path, num_nodes=4))
    assert out.n_id.tolist() == [0, 1, 2, 1, 2, 3, 2, 3, 3]


def test_the_operation_is_registered_rightly():
    args = (*rows(torch.randint(5, (2, 9)), 5), torch.arange(5), 3, 2.0, 1.0)
    _ops.random_walk(*args)
    torch.library.opcheck(torch.ops.torch_geometric.walk,
                          (*args, torch.tensor([1])))
