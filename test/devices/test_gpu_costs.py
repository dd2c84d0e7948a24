"""Launches, synchronisations, sorts and memory on the simulated device."""
import copy

import pytest
import torch
from simulation import default_device

import pyg_stable
from torch_geometric import _ops, backend, nn
from torch_geometric._ops.backends.reference import knn
from torch_geometric._ops.dispatch import devices
from torch_geometric._ops.sparse import cache, fingerprint, layer_call
from torch_geometric.data import Data
from torch_geometric.loader import DataLoader
from torch_geometric.transforms import RandomJitter
from torch_geometric.utils import add_self_loops, scatter


def clouds(sizes, dim):
    batch = torch.repeat_interleave(torch.tensor(sizes))
    return torch.rand(len(batch), dim), batch


SEARCHES = {
    'fps': lambda x, batch: nn.fps(x, batch, 0.5, random_start=False),
    'knn': lambda x, batch: nn.knn_graph(x, 4, batch),
    'cosine': lambda x, batch: nn.knn(x, x[::3], 2, batch, batch[::3], True),
    'radius': lambda x, batch: nn.radius_graph(x, x.size(1)**0.5 / 3, batch,
                                               max_num_neighbors=300),
}  # yapf: disable


@pytest.mark.parametrize('dim', [3, 20])
@pytest.mark.parametrize('name', SEARCHES)
def test_launches_do_not_grow_with_the_points(cuda, monkeypatch, name, dim):
    monkeypatch.setattr(backend, 'use_extensions', False)
    costs = []
    for sizes in [5, 9], [60, 1, 0, 200, 33] * 4:
        x, batch = clouds(sizes, dim)
        given = x.cuda(), batch.cuda()
        with cuda.counting() as counts:
            out = SEARCHES[name](*given)
        assert out.is_cuda and out.cpu().equal(SEARCHES[name](x, batch))
        costs.append((len(counts.launches), len(counts.synchronisations)))
    assert costs[0] == costs[1]
    assert dim > 3 or costs[0][1] == 1


@pytest.mark.parametrize('pairs', [2**26, 2**11])
def test_no_distance_joins_two_clouds(cuda, monkeypatch, pairs):
    def product(bias, queries, points, **options):
        # Each cloud lies within a unit cube, and far from the others.
        assert float(torch.cdist(queries, points.mT).max()) < 5
        calls.append(len(points))
        return baddbmm(bias, queries, points, **options)

    calls, baddbmm = [], torch.baddbmm
    monkeypatch.setattr(torch, 'baddbmm', product)
    monkeypatch.setattr(knn._Search, 'pairs_per_block', pairs)
    x, batch = clouds([7, 70, 12, 5, 30], 16)
    x += 100 * batch.view(-1, 1)
    out = _ops.find_neighbors(x.cuda(), None, batch.cuda(), None, 3).cpu()
    nearest = (x.double() - x.double().unsqueeze(1)).norm(dim=2).argsort()
    assert out[1].view(-1, 3).equal(nearest[:, :3])
    assert calls == [5] if pairs == 2**26 else len(calls) > 3


def test_walks_wait_once(cuda):
    ptr, col = torch.arange(0, 61, 3), torch.randint(20, (60, ))
    given = [x.cuda() for x in (ptr, col, torch.arange(20))]
    with cuda.counting() as counts:
        walks = _ops.random_walk(*given, 30)
    assert len(counts.launches) == len(counts.synchronisations) == 1
    walks = walks.cpu()
    assert (col.view(20, 3)[walks[:, :-1]] == walks[:, 1:, None]).any(2).all()


@pytest.mark.parametrize('is_open', [True, False])
def test_splines_cost_the_same_for_any_grid(cuda, monkeypatch, is_open):
    def step(layer, x, edge_index, pseudo):
        inputs = [x.requires_grad_(), pseudo.requires_grad_(), layer.weight]
        out = layer(x, edge_index, pseudo)
        return out, *torch.autograd.grad(out.sin().sum(), inputs)

    monkeypatch.setattr(backend, 'use_extensions', False)
    launches = set()
    for cells, edges in (2, 7), (9, 5), (5, 400):
        layer = nn.SplineConv(3, 4, 2, cells, is_open).double()
        given = (torch.randn(9, 3).double(), torch.randint(9, (2, edges)),
                 torch.rand(edges, 2).double()**3)  # yapf: disable
        moved = [copy.deepcopy(layer).to('cuda'), *(x.cuda() for x in given)]
        with cuda.counting() as counts:
            found = step(*moved)
        torch.testing.assert_close([x.cpu() for x in found],
                                   list(step(layer, *given)))
        assert counts.synchronisations == []
        launches.add(len(counts.launches))
    assert len(launches) == 1


def train(layer, x, edge_index):
    layer(x, edge_index).sum().backward()


def graph(edges=300):
    return (torch.randn(40, 16, device='cuda', requires_grad=True),
            torch.randint(40, (2, edges), device='cuda'))


class LoopsInModel(nn.SAGEConv):
    def forward(self, x, edge_index):
        return super().forward(x, add_self_loops(edge_index)[0])


@pytest.fixture
def any_graph_is_large(monkeypatch):
    monkeypatch.setattr(cache.CSR_CACHE, 'limits', ((16, 1), ))
    monkeypatch.setattr(cache, '_MAX_UNUSED_BYTES_ON_DEVICES', 1)
    monkeypatch.setattr(backend, 'use_fused_message_passing', True)


@pytest.fixture
def sorts(monkeypatch):
    """The length of each index that is sorted."""
    def sort(csr, index):
        lengths.append(len(index))
        return argsort(csr, index)

    lengths, argsort = [], cache.CSR._argsort
    monkeypatch.setattr(cache.CSR, '_argsort', sort)
    return lengths


@pytest.mark.parametrize('device', ['cuda', 'cpu'])
@pytest.mark.parametrize(
    'kind', [nn.SAGEConv, nn.GCNConv, nn.GATConv, nn.GATv2Conv, LoopsInModel])
def test_a_graph_of_any_size_is_sorted_once(cuda, any_graph_is_large, sorts,
                                            monkeypatch, kind, device):
    monkeypatch.setattr(backend, 'kernels', 'reference')
    torch.use_deterministic_algorithms(True)
    layers = [kind(16, 16).to(device) for _ in range(2)]
    given = [x.detach().to(device) for x in graph()]
    given[0].requires_grad_()
    train(layers[0], *given)
    assert sorts
    sorts.clear()
    for layer in layers * 4:
        train(layer, *given)
    assert sorts == []


@pytest.mark.parametrize('kind', [nn.SAGEConv, nn.GCNConv])
def test_sorts_go_with_their_graph(cuda, any_graph_is_large, kind):
    layer = kind(16, 16).to('cuda')
    train(layer, *graph())
    before = cuda.allocated_bytes()
    for _ in range(3):
        given = graph(5000)
        train(layer, *given)
    assert cuda.allocated_bytes() > before + 2 * given[1].nbytes
    del given
    assert cuda.allocated_bytes() == before


def test_one_call_frees_all_sorts(cuda, monkeypatch):
    monkeypatch.setattr(backend, 'use_fused_message_passing', True)
    layer, given = nn.GATConv(16, 16).to('cuda'), graph()
    train(layer, *given)
    pyg_stable.empty_cache()
    before = cuda.allocated_bytes()
    train(layer, *given)
    train(layer, *graph())
    assert cuda.allocated_bytes() > before
    pyg_stable.empty_cache()
    assert cuda.allocated_bytes() == before


@pytest.mark.parametrize('is_transposed', [False, True])
def test_a_known_graph_costs_one_synchronisation(cuda, is_transposed):
    torch.use_deterministic_algorithms(True)
    x, edge_index = graph()
    if is_transposed:
        edge_index = edge_index.t().contiguous().t()
    for layer in (nn.SAGEConv(16, 16, ['max', 'mean']), nn.GENConv(16, 16),
                  nn.TransformerConv(16, 16), nn.GatedGraphConv(16, 3)):
        train(layer.to('cuda'), x, edge_index)
        with cuda.counting() as counts:
            train(layer, x, edge_index)
        assert len(counts.synchronisations) == 1


def second_step(cuda, sorts, step):
    """Returns its synchronisations for CSRs."""
    torch.use_deterministic_algorithms(True)
    step().sum().backward()
    sorts.clear()
    with cuda.counting() as counts:
        step().sum().backward()
    return sum('fingerprint' in cause for cause in counts.synchronisations)


@pytest.mark.parametrize('has_loops', [False, True])
@pytest.mark.parametrize('make', [
    lambda: nn.GCNConv(16, 16),
    lambda: nn.GATConv(16, 16, edge_dim=1),
    lambda: nn.ChebConv(16, 16, 2),
])
def test_a_graph_with_weights_is_sorted_once(cuda, sorts, make, has_loops):
    layer, (x, edge_index) = make().to('cuda'), graph()
    edge_index = add_self_loops(edge_index)[0] if has_loops else edge_index
    weight = torch.rand(edge_index.size(1), device='cuda', requires_grad=True)
    second_step(cuda, sorts, lambda: layer(x, edge_index, weight))
    # What is left picks the weights of the loops.
    assert len(sorts) <= 1 + isinstance(layer, nn.GATConv)
    assert all(length < 300 for length in sorts)


def test_all_relations_share_a_synchronisation(cuda, sorts):
    x, edge_index = graph()
    edges = {('v', f'r{n}', 'v'): edge_index[:, :n] for n in (300, 70, 90)}
    layer = nn.HeteroConv({key: nn.SAGEConv(16, 16) for key in edges})
    layer.to('cuda')
    assert second_step(cuda, sorts, lambda: layer({'v': x}, edges)['v']) == 1
    assert sorts == []


def test_each_layer_of_a_model_finds_its_graph(cuda, sorts):
    model, given = nn.GCN(16, 16, 3).to('cuda'), graph()
    assert second_step(cuda, sorts, lambda: model(*given)) == 3
    assert sorts == []


@pytest.mark.parametrize('limit, waits, again', [(300, 1, 2), (299, 2, 0)])
def test_a_large_derived_index_is_sorted_once(cuda, sorts, monkeypatch, limit,
                                              waits, again):
    monkeypatch.setattr(layer_call, '_MAX_ENTRIES_TO_SORT_AGAIN', limit)
    layer, given = nn.DirGNNConv(nn.SAGEConv(16, 16)).to('cuda'), graph()
    assert second_step(cuda, sorts, lambda: layer(*given)) == waits
    assert len(sorts) == again


@pytest.mark.parametrize('has_pieces', [False, True])
@pytest.mark.parametrize('make', [
    lambda: nn.SAGEConv(16, 16, ['mean', 'max', 'min']),
    lambda: nn.TransformerConv(16, 16),
    lambda: nn.GATv2Conv(16, 16, add_self_loops=False),
])
def test_reversed_edges_need_no_synchronisation(cuda, monkeypatch, make,
                                                has_pieces):
    def step(layer, x, edge_index):
        out = layer(x.requires_grad_(), edge_index)
        return [out, *torch.autograd.grad(out.sin().sum(), x)]

    monkeypatch.setattr(devices, 'MANY_ROWS', 1 if has_pieces else 2**15)
    layer = nn.DirGNNConv(make()).double()
    x = torch.randn(40, 16).double()
    edge_index = (torch.rand(2, 300)**4 * 37).long() + 2  # Hubs, and no edges.
    with monkeypatch.context() as patch:
        patch.setattr(backend, 'use_fused_message_passing', False)
        wanted = step(layer, x, edge_index)

    torch.use_deterministic_algorithms(True)
    given = layer.to('cuda'), x.detach().cuda(), edge_index.cuda()
    step(*given)
    with cuda.counting() as counts:
        found = step(*given)
    assert len(counts.synchronisations) == 1
    torch.testing.assert_close([x.cpu() for x in found], wanted)


class AlsoByGroup(nn.SimpleConv):
    def forward(self, x, edge_index, group, reduce):
        return scatter(super().forward(x, edge_index), group, 0, 4, reduce)


@pytest.mark.parametrize('reduce', ['sum', 'max', 'mul'])
@pytest.mark.parametrize('bad', [-1, 4, 2**32])
def test_a_second_index_is_checked(cuda, reduce, bad):
    torch.use_deterministic_algorithms(True)
    group = torch.arange(40, device='cuda') % 4
    group[7] = bad
    with pytest.raises(RuntimeError, match='out of bounds for size 4'):
        AlsoByGroup()(*graph(), group, reduce)


class EditsItsEdges(nn.SimpleConv):
    def forward(self, x, edge_index):
        super().forward(x.detach(), edge_index)
        edge_index[0, 7] += 1
        return super().forward(x, edge_index)


def test_an_edit_is_seen(cuda):
    torch.use_deterministic_algorithms(True)
    x, edge_index = graph()
    edge_index[0, 7] = 0
    for layer in nn.SimpleConv(), nn.SimpleConv(), EditsItsEdges():
        edge_index.data[0, 7] += 1  # PyTorch does not count this one.
        out = layer(x, edge_index)
        wanted = torch.zeros_like(x).index_add(0, edge_index[1],
                                               x[edge_index[0]])
        torch.testing.assert_close(out, wanted)
    edge_index.data[1, 0] = 40
    with pytest.raises(IndexError, match='index 40 is out of bounds'):
        nn.SimpleConv()(x, edge_index)


def test_each_entry_counts_in_a_fingerprint(cuda, monkeypatch):
    monkeypatch.setattr(fingerprint, '_WIDTH', 4)  # Three pieces, in lines.
    index = torch.arange(39, device='cuda')
    variants = [index, *(index.roll(step) for step in range(1, 39))]
    variants += [index + (index == place) * 2**30 for place in range(39)]
    digests = {fingerprint.fingerprint(x, None).digest for x in variants}
    assert len(digests) == len(variants)


class Jittered(torch.utils.data.Dataset):
    def __len__(self):
        return 4

    def __getitem__(self, index):
        return RandomJitter(1.0)(Data(pos=torch.zeros(2, 3, device='cuda')))


@pytest.mark.parametrize('default', ['cpu', 'cuda'])
def test_a_seeded_loader_seeds_the_device(cuda, default):
    def epoch(seed):
        loader = pyg_stable.SeededLoader(Jittered(), 2, True, seed=seed)
        return torch.cat([batch.pos for batch in loader])

    with default_device(default):
        first, state = epoch(0), torch.cuda.get_rng_state()
        assert not epoch(1).equal(first)
        assert torch.cuda.get_rng_state().equal(state)
        torch.rand(1, device='cuda')
        assert epoch(0).equal(first) and len(first.unique()) == first.numel()


def test_a_loader_shuffles_under_the_default_device(cuda):
    graphs = [Data(y=torch.tensor([i])) for i in range(9)]
    with default_device('cuda'):
        batch, = DataLoader(graphs, 9, shuffle=True)
    assert sorted(batch.y.tolist()) == list(range(9)) != batch.y.tolist()
