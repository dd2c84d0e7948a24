"""The built-in sampler, against brute force and against the right odds."""
import itertools
import pickle
import random

import pytest
import torch
from scipy.stats import chisquare

from torch_geometric import _ops, backend
from torch_geometric.data import Data, HeteroData
from torch_geometric.loader import (
    LinkNeighborLoader,
    NeighborLoader,
    ZipLoader,
)

BACKENDS = [x for x in _ops.installed_backends() if x != 'triton']
SIZES = {'a': 9, 'b': 14, 'empty': 0}
TYPES = [('a', 'to', 'a'), ('b', 'to', 'a'), ('a', 'to', 'b'),
         ('b', 'none', 'b'), ('empty', 'to', 'a')]


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture(params=BACKENDS)
def kernels(request, monkeypatch):
    monkeypatch.setattr(backend, 'kernels', request.param)


def case(seed):
    """Has loops, repeated edges and seeds, lone nodes and empty types."""
    torch.manual_seed(seed)
    pick = random.Random(seed).choice
    dtype, timed = pick([torch.int32, torch.int64]), pick(['', 'node', 'edge'])
    time_type = pick([torch.int64, torch.float32])
    data = HeteroData()
    for kind, size in SIZES.items():
        data[kind].num_nodes = size
        if timed == 'node':
            data[kind].t = torch.randint(-3, 4, (size, )).to(time_type)
    for kind in TYPES:
        count = 0 if 'none' in kind or 'empty' in kind else pick([20, 90])
        data[kind].edge_index = torch.stack([
            torch.randint(max(SIZES[end] - 2, 1), (count, ), dtype=dtype)
            for end in kind[::2]
        ])
        data[kind].w = 10.0**(torch.randint(-3, 3, (count, )) * pick([1, 9]))
        data[kind].w *= torch.rand(count) > 0.2
        if timed == 'edge':
            data[kind].t = torch.randint(-3, 4, (count, )).to(time_type)
    hops = pick([1, 2, 3])
    return data, dict(
        num_neighbors={
            kind: [pick([-1, 0, 1, 2, 5, 30]) for _ in range(hops)]
            for kind in TYPES
        },
        input_nodes=('a', torch.randint(9, (6, ))),
        input_time=torch.randint(-3, 5, (6, )) if timed else None,
        time_attr='t' if timed else None,
        temporal_strategy=pick(['uniform', 'last']),
        weight_attr=pick([None, 'w']),
        replace=pick([False, True]),
        disjoint=pick([False, True]),
        subgraph_type=pick(['directional', 'directional', 'induced']),
        batch_size=6,
    )


def time_of(data, kind, edge):
    if 't' in data[kind]:
        return data[kind].t[edge]
    return data[kind[0]].t[data[kind].edge_index[0, edge]]


def open_edges(data, options, out, kind, local):
    node = out[kind[2]].n_id[local]
    edges = (data[kind].edge_index[1] == node).nonzero().view(-1).tolist()
    if options['time_attr'] is None:
        return edges
    now = options['input_time'][out[kind[2]].batch[local]]
    return sorted((e for e in edges if time_of(data, kind, e) <= now),
                  key=lambda e: time_of(data, kind, e))


def members(store):
    groups = store.get('batch', torch.zeros_like(store.n_id))
    return list(zip(groups.tolist(), store.n_id.tolist(), strict=True))


def check_draws(data, options, out, kind, local, count):
    drawn = out[kind].e_id[out[kind].edge_index[1] == local].tolist()
    allowed = open_edges(data, options, out, kind, local)
    if count < 0:
        assert sorted(drawn) == sorted(allowed)
        return
    if options['time_attr'] and options['temporal_strategy'] == 'last':
        allowed = allowed[max(len(allowed) - count, 0):]
    if options['weight_attr']:
        allowed = [e for e in allowed if data[kind].w[e] > 0]
    assert set(drawn) <= set(allowed)
    if options['replace']:
        assert len(drawn) == count * bool(allowed)
    else:
        assert len(set(drawn)) == len(drawn) == min(count, len(allowed))


@pytest.mark.parametrize('seed', range(60))
def test_against_brute_force(kernels, seed):
    data, options = case(seed)
    out, = NeighborLoader(data, **options)
    assert out['a'].n_id[:6].tolist() == options['input_nodes'][1].tolist()
    for kind in SIZES:
        seeds, rest = (members(out[kind])[:6 * (kind == 'a')],
                       members(out[kind])[6 * (kind == 'a'):])
        assert len(set(rest) - set(seeds)) == len(rest)

    for kind in TYPES:
        sources, targets = members(out[kind[0]]), members(out[kind[2]])
        ends = data[kind].edge_index[:, out[kind].e_id].t().tolist()
        assert out[kind].edge_index.dtype == data[kind].edge_index.dtype
        for (j, i), (u, v) in zip(out[kind].edge_index.t().tolist(), ends,
                                  strict=True):
            assert sources[j] == (targets[i][0], u) and targets[i][1] == v

        if options['subgraph_type'] == 'induced':
            assert sorted(out[kind].e_id.tolist()) == sorted(
                edge for i, (group, _) in enumerate(targets)
                for edge in open_edges(data, options, out, kind, i)
                if (group, int(data[kind].edge_index[0, edge])) in sources)
            continue
        counts = torch.tensor(out[kind[2]].num_sampled_nodes)
        hop_of = torch.repeat_interleave(counts)
        assert len(hop_of) == len(targets)
        assert torch.equal(
            hop_of[out[kind].edge_index[1]],
            torch.repeat_interleave(torch.tensor(out[kind].num_sampled_edges)))
        for local, hop in enumerate(hop_of.tolist()):
            count = [*options['num_neighbors'][kind], 0][hop]
            check_draws(data, options, out, kind, local, count)


def contents(value):
    if isinstance(value, Data | HeteroData):
        return contents(value.to_dict())
    if isinstance(value, dict):
        return {key: contents(x) for key, x in value.items()}
    if isinstance(value, list | tuple):
        return [contents(x) for x in value]
    return value.tolist() if isinstance(value, torch.Tensor) else value


@pytest.mark.skipif(len(BACKENDS) < 2, reason='the native core is not built')
def test_the_back_ends_draw_alike(monkeypatch):
    for seed in range(200):
        found = []
        for kernels in BACKENDS:
            monkeypatch.setattr(backend, 'kernels', kernels)
            data, options = case(seed)
            found.append(contents(list(NeighborLoader(data, **options))))
        assert found[0] == found[1], seed


def draws_at_a_hub(degree, seeds, count, weight=None, **options):
    """Returns the edges that each of so many seeds draws."""
    sources = torch.arange(degree)
    data = Data(edge_index=torch.stack([sources, 0 * sources]), w=weight,
                num_nodes=degree)
    out, = NeighborLoader(data, [count], torch.zeros(seeds, dtype=torch.long),
                          weight_attr=None if weight is None else 'w',
                          batch_size=seeds, **options)
    return out.e_id.view(seeds, count)


def fits(drawn, odds):
    seen = drawn.flatten().bincount(minlength=len(odds)).double()
    assert seen[odds == 0].sum() == 0
    expected = odds.double() / odds.double().sum() * seen.sum()
    return chisquare(seen[odds > 0], expected[odds > 0]).pvalue > 1e-3


@pytest.mark.parametrize('replace', [False, True])
@pytest.mark.parametrize('degree, seeds, count', [
    (5, 50_000, 1),
    (5, 50_000, 3),
    (40_000, 40_000, 10),
])
def test_draws_are_uniform(kernels, degree, seeds, count, replace):
    drawn = draws_at_a_hub(degree, seeds, count, replace=replace)
    assert fits(drawn, torch.ones(degree))
    assert not fits(drawn, torch.linspace(1, 1.5, degree))


def test_each_subset_is_as_likely(kernels):
    subsets = (2**draws_at_a_hub(5, 50_000, 3)).sum(dim=1)
    assert fits(subsets,
                torch.tensor([i.bit_count() == 3 for i in range(32)]).long())


@pytest.mark.parametrize(
    'degree, count, replace',
    [
        (5, 3, True),
        (40_000, 10, True),
        (40_000, 10, False),  # Ten of so many hardly change the odds.
    ])
def test_draws_follow_the_weights(kernels, degree, count, replace):
    weight = (torch.arange(degree) % 5).float()
    drawn = draws_at_a_hub(degree, 60_000, count, weight, replace=replace)
    assert fits(drawn, weight)
    assert not fits(drawn, weight**1.2)


@pytest.mark.parametrize('weight', [
    [1, 2, 0, 3, 10],
    [1e-30, 1e30, 2e-30, 0, 4e-30],
])
def test_weighted_draws_without_replacement(kernels, weight):
    odds = torch.zeros(5, 5, dtype=torch.float64)
    for i, j in itertools.permutations(range(5), 2):
        rest = sum(weight[:i] + weight[i + 1:])
        odds[i, j] = weight[i] / sum(weight) * weight[j] / rest
    drawn = draws_at_a_hub(5, 60_000, 2, torch.tensor(weight))
    assert fits(5 * drawn[:, 0] + drawn[:, 1],
                odds.flatten() * (odds > 1e-9).flatten())


def graph():
    return Data(edge_index=torch.randint(40, (2, 300)), x=torch.randn(40, 2),
                time=torch.randint(9, (40, )), w=torch.rand(300))


LOADERS = {
    'nodes':
    lambda data, **options: NeighborLoader(data, [3, 2], **options),
    'bidirectional':
    lambda data, **options: NeighborLoader(
        data, [3], subgraph_type='bidirectional', **options),
    'links':
    lambda data, **options: LinkNeighborLoader(
        data, [2], data.edge_index[:, :40], neg_sampling='binary',
        filter_per_worker=False, **options),
    'temporal triplets':
    lambda data, **options: LinkNeighborLoader(
        data, [2], data.edge_index[:, :40], edge_label_time=data.time,
        time_attr='time', neg_sampling='triplet', **options),
    'zipped':
    lambda data, **options: ZipLoader([NeighborLoader(data, [2])] * 2, **
                                      options),
}  # yapf: disable


@pytest.mark.parametrize('name', LOADERS)
def test_workers_change_no_batch(name):
    def run(**options):
        torch.manual_seed(3)
        loader = LOADERS[name](graph(), batch_size=16, shuffle=True, **options)
        return [contents(list(loader)) for _ in range(2)]

    expected = run()
    assert expected[0] != expected[1]
    assert run(num_workers=1) == expected
    assert run(num_workers=2, persistent_workers=True) == expected


def test_a_copy_of_a_sampler_keeps_its_prepared_graph():
    sampler = NeighborLoader(graph(), [2], weight_attr='w').node_sampler
    sampler.edge_weight += 1
    assert not sampler._graph.is_current(sampler)
    next(
        iter(loader := NeighborLoader(graph(), [2], neighbor_sampler=sampler)))
    copy = pickle.loads(pickle.dumps(loader.node_sampler))
    assert copy._graph.is_current(copy)


def test_new_weights_count_from_the_next_batch(kernels):
    data = Data(edge_index=torch.tensor([[1, 2], [0, 0]]), num_nodes=3,
                w=torch.tensor([1.0, 0.0]))
    loader = NeighborLoader(data, [1], weight_attr='w')
    assert loader([0]).n_id.tolist() == [0, 1]
    loader.node_sampler.edge_weight.copy_(1 - data.w)
    assert loader([0]).n_id.tolist() == [0, 2]


@pytest.mark.parametrize('message, edit, options', [
    ('Found node 40 in .edge_index', ('edge_index', 0, 40), {}),
    ('Found node -1 in .edge_index', ('edge_index', 1, -1), {}),
    ('Found node 10000000 in .edge_index', ('edge_index', 1, 10**7), {}),
    ('Found node 40 in the seeds', None, dict(input_nodes=[40])),
    ('weight -2', ('w', 3, -2), dict(weight_attr='w')),
    ("'is_sorted=True'", None, dict(is_sorted=True)),
    ("'temporal_strategy'", None, dict(temporal_strategy='first')),
    ('at most', None, dict(num_neighbors=[10**12], replace=True)),
    ("'input_time'", None, dict(time_attr='w')),
])
def test_bad_input_is_refused(kernels, message, edit, options):
    data = graph()
    if edit is not None:
        data[edit[0]][edit[1]] = edit[2]
    with pytest.raises((IndexError, ValueError), match=message):
        next(iter(NeighborLoader(data, **{'num_neighbors': [2], **options})))


def test_unsorted_times_are_refused():
    data = graph().sort(sort_by_row=False)
    with pytest.raises(ValueError, match='not sorted by time'):
        NeighborLoader(data, [2], time_attr='time', is_sorted=True)


def test_a_matrix_in_the_place_of_the_edges_is_named():
    data = Data(adj_t=torch.eye(3).to_sparse(), num_nodes=3)
    with pytest.raises(TypeError, match="'adj_t'.*'edge_index'"):
        NeighborLoader(data, [1])


@pytest.mark.parametrize('is_disjoint', [False, True])
def test_the_subgraph_around_a_hub(kernels, is_disjoint):
    # Node 0 has an edge from each node, and two from every third.
    index = torch.cat([torch.arange(3000), torch.arange(0, 3000, 3)]).sort()[0]
    ptr = torch.cat([torch.zeros(1).long(), 4000 + torch.arange(3000)])
    index = torch.cat([index, torch.zeros(2999).long()])
    out = _ops.sample_neighbors([_ops.CSCGraph(ptr, index, 3000)], [3000],
                                {0: torch.tensor([3, 7, 7])}, [[2, 2]],
                                is_disjoint=is_disjoint, is_induced=True)
    nodes = out.nodes[0].tolist()
    keys = list(
        zip(out.groups[0].tolist() or [0] * len(nodes), nodes, strict=True))
    expected = [
        (keys.index((group, source)), target, edge)
        for target, (group, node) in enumerate(keys)
        for edge, source in enumerate(index.tolist())
        if (group, source) in keys and ptr[node] <= edge < ptr[node + 1]
    ]
    found = torch.stack([out.sources[0], out.targets[0], out.edges[0]], dim=1)
    assert [*map(tuple, found.tolist())] == expected


def test_many_weighted_draws_are_distinct_and_alike(monkeypatch):
    weight, found = torch.rand(3000)**40, []
    for kernels in BACKENDS:
        monkeypatch.setattr(backend, 'kernels', kernels)
        torch.manual_seed(0)
        found.append(draws_at_a_hub(3000, 2, 900, weight))
    assert found[0].equal(found[-1]) and len(found[0][1].unique()) == 900


@pytest.mark.skipif('native' not in BACKENDS, reason='needs the native core')
@pytest.mark.parametrize('options', [
    {},
    dict(replace=True),
    dict(weight_attr='w'),
    dict(time_attr='t', temporal_strategy='last'),
])
def test_threads_draw_the_batch_of_the_reference(monkeypatch, options):
    size, count = 5000, 60_000
    data = Data(edge_index=torch.randint(size, (2, count)), num_nodes=size,
                w=torch.randint(3, (count, )).float(), t=torch.arange(size))
    threads, batches = torch.get_num_threads(), []
    try:
        torch.set_num_threads(3)
        for kernels in ('reference', 'native'):
            monkeypatch.setattr(backend, 'kernels', kernels)
            torch.manual_seed(0)
            batch, = NeighborLoader(data, [9], batch_size=size, **options)
            batches.append([batch.n_id, batch.e_id, batch.edge_index])
    finally:
        torch.set_num_threads(threads)
    assert batch.num_edges > 20_000 and all(map(torch.equal, *batches))
