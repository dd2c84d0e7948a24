"""What a loader owes beyond the checks of a transform: its seeds, its epochs,
its odds and the names of its types.
"""
import itertools

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from loader_samples import SAMPLES, ibmb_of
from scipy.stats import chisquare

from pyg_stable.checks.transform.graphs import SHAPES
from torch_geometric import loader as L
from torch_geometric.data import Data, HeteroData, TemporalData
from torch_geometric.sampler import NegativeSampling
from torch_geometric.utils import to_undirected

pytestmark = pytest.mark.filterwarnings('ignore::UserWarning')

QUICK = settings(derandomize=True, database=None, deadline=None,
                 max_examples=6)
N = 9
NODES = torch.arange(N)
EDGES = to_undirected(torch.tensor(SHAPES['ordinary'].edges).t())
TO_A = ('a', 'to', 'a')


def graph():
    return Data(x=NODES, y=NODES % 2, edge_index=EDGES)


def typed_graph():
    return HeteroData({'a': {'x': NODES}, TO_A: {'edge_index': EDGES}})


def firsts(store):
    return store.x[:store.batch_size]


def in_dataset(cls):
    return lambda **kw: cls([Data(x=i.view(1)) for i in NODES], **kw)


# A loader of some seeds, and the seeds of one of its batches.
OF_SEEDS = {
    'NeighborLoader':
    (lambda s, **kw: L.NeighborLoader(graph(), [2], s, **kw), firsts),
    'NeighborLoader (typed)':
    (lambda s, **kw: L.NeighborLoader(typed_graph(), [2], ('a', s), **kw),
     lambda b: firsts(b['a'])),
    'HGTLoader':
    (lambda s, **kw: L.HGTLoader(typed_graph(), [2], ('a', s), **kw),
     lambda b: firsts(b['a'])),
    'ShaDowKHopSampler':
    (lambda s, **kw: L.ShaDowKHopSampler(graph(), 1, 2, s, **kw),
     lambda b: b.x[b.root_n_id]),
    'NeighborSampler':
    (lambda s, **kw: L.NeighborSampler(EDGES, [2], s, N, **kw),
     lambda b: b[1][:b[0]]),
    'IBMBBatchLoader':
    (lambda s, shuffle=None, **kw: ibmb_of(graph(), s, **kw),
     lambda b: b.x[b.output_node_mask]),
}  # yapf: disable

# The same for a loader of nine examples.
OF_ALL = {
    name: (lambda make=make, **kw: make(NODES, **kw), read)
    for name, (make, read) in OF_SEEDS.items()
} | {
    'DataLoader': (in_dataset(L.DataLoader), lambda b: b.x),
    'DenseDataLoader': (in_dataset(L.DenseDataLoader), lambda b: b.x[:, 0]),
    'DataListLoader':
    (in_dataset(L.DataListLoader), lambda b: torch.cat([g.x for g in b])),
    'DynamicBatchSampler':
    (lambda batch_size, shuffle: L.DynamicBatchSampler(
        [Data(num_nodes=1 + i % 3) for i in range(N)] + [Data(num_nodes=99)],
        3 * batch_size, shuffle=shuffle, skip_too_big=True), torch.tensor),
    'LinkNeighborLoader':
    (lambda **kw: L.LinkNeighborLoader(graph(), [2], NODES.repeat(2, 1),
                                       neg_sampling_ratio=0.5, **kw),
     lambda b: b.x[b.edge_label_index[0, b.edge_label == 1]]),
    'ClusterLoader':
    (lambda **kw: L.ClusterLoader(L.ClusterData(graph(), 3, log=False), **kw),
     lambda b: b.x),
    'RandomNodeLoader':
    (lambda batch_size, shuffle: L.RandomNodeLoader(
        graph(), batch_size, shuffle=shuffle), lambda b: b.x),
    'TemporalDataLoader':
    (lambda **kw: L.TemporalDataLoader(TemporalData(NODES, NODES, NODES),
                                       neg_sampling_ratio=1, **kw),
     lambda b: b.src),
    'ZipLoader':
    (lambda **kw: L.ZipLoader([L.NeighborLoader(graph(), [1])] * 2, **kw),
     lambda b: firsts(b[1])),
    'CachedLoader':
    (lambda **kw: L.CachedLoader(in_dataset(L.DataLoader)(**kw)),
     lambda b: b.x),
    'PrefetchLoader':
    (lambda **kw: L.PrefetchLoader(in_dataset(L.DataLoader)(**kw), 'cpu'),
     lambda b: b.x),
}  # yapf: disable


def served(loader, read):
    return [i for batch in loader for i in read(batch).tolist()]


@pytest.mark.parametrize('name', SAMPLES)
def test_no_attribute_is_lost(name):
    subject = SAMPLES[name]
    source, = subject.graphs(SHAPES['ordinary'])
    for batch in subject.run(source):
        assert set(source.keys()) - {'y'} <= set(batch.keys())


@pytest.mark.parametrize('name', OF_SEEDS)
@QUICK
@given(st.sets(st.integers(0, N - 1), min_size=1))
def test_seeds_in_any_form(name, chosen):
    make, read = OF_SEEDS[name]
    index, mask = sorted(chosen), [i in chosen for i in range(N)]
    forms = [
        form(seeds) for seeds in (index, mask)
        for form in (list, np.array, torch.tensor)
    ]
    forms += [torch.tensor(index).int(), torch.tensor(mask).nonzero()]
    for seeds in [*forms, np.array(index, np.uint32)[::-1]]:
        assert sorted(served(make(seeds, batch_size=4), read)) == index


@pytest.mark.parametrize('seeds',
                         [[True] * (N - 1), [True] *
                          (N + 1), [-1], [N], [0.5], [[0, 1], [2, 3]]],
                         ids=str)
@pytest.mark.parametrize('name', OF_SEEDS)
def test_wrong_seeds_are_refused(name, seeds):
    with pytest.raises((ValueError, IndexError), match='input_nodes|node_idx'):
        OF_SEEDS[name][0](torch.tensor(seeds))


@pytest.mark.parametrize('name', OF_ALL)
@pytest.mark.parametrize('size, shuffle', [(1, False), (4, True), (20, True)])
def test_an_epoch_serves_each_example_once(name, size, shuffle):
    make, read = OF_ALL[name]
    loader = make(batch_size=size, shuffle=shuffle)
    next(iter(loader))  # Most programs look at one batch first.
    for _ in range(2):
        assert sorted(served(loader, read)) == NODES.tolist()


@pytest.mark.parametrize('form', [list, np.array, torch.tensor])
@pytest.mark.parametrize('amount', [0.4, 1, 1.5])
def test_a_link_keeps_its_label_and_its_time(amount, form):
    data = graph()
    data.time = NODES
    pairs, times = EDGES.tolist(), (EDGES.sum(0) + 1).tolist()
    for batch in L.LinkNeighborLoader(data, [2, 2], form(pairs), form(times),
                                      form(times), time_attr='time',
                                      neg_sampling_ratio=amount, batch_size=5,
                                      shuffle=True):
        is_link = batch.edge_label > 0
        sums = batch.x[batch.edge_label_index[:, is_link]].sum(0) + 1
        assert batch.edge_label[is_link].equal(sums)
        for end in batch.batch[batch.edge_label_index]:
            assert batch.edge_label_time.equal(sums[end])
        assert (batch.time <= sums[batch.batch]).all()


def into_hub(**attrs):
    return Data(x=torch.arange(5), **attrs,
                edge_index=torch.tensor([[1, 2, 3, 4], [0, 0, 0, 0]]))


def one_neighbor(**kwargs):
    batch, = L.NeighborLoader(into_hub(w=torch.arange(1.0, 5)), [1], [0] * 900,
                              disjoint=True, batch_size=900, **kwargs)
    return batch.x[900:] - 1


def shadow_neighbor():
    batch, = L.ShaDowKHopSampler(into_hub(), 1, 1, [0] * 900, batch_size=900)
    return batch.x[batch.x > 0] - 1


def hgt_neighbor():
    """Node 2 has the budget 1/2, and node 3 has 1/2 + 1."""
    edges = torch.tensor([[2, 3, 3], [0, 0, 1]])
    data = HeteroData({'a': {'x': NODES}, TO_A: {'edge_index': edges}})
    loader = L.HGTLoader(data, [1], ('a', [0, 1] * 200), batch_size=2)
    return torch.stack([batch['a'].x[2] - 2 for batch in loader])


def saint(cls, **kwargs):
    """A path, on which the degrees are 1, 2, 2 and 1."""
    path = to_undirected(torch.tensor([[0, 1, 2], [1, 2, 3]]))
    data = Data(edge_index=path, num_nodes=4)
    return cls(data, 1, **kwargs)._sample_nodes(3000).view(3000, -1)


def negatives():
    sampling = NegativeSampling('triplet', 900, dst_weight=torch.arange(5.0))
    batch, = L.LinkNeighborLoader(into_hub(), [0], [[0], [4]],
                                  neg_sampling=sampling)
    return batch.x[batch.dst_neg_index[0]] - 1


def classes():
    y = torch.tensor([0, 1, 1, 2, 2, 2, 2, 2])
    return y[list(L.ImbalancedSampler(y, num_samples=900))]


ODDS = {
    'neighbors': (one_neighbor, [1, 1, 1, 1]),
    'weights': (lambda: one_neighbor(weight_attr='w'), [1, 2, 3, 4]),
    'ShaDow': (shadow_neighbor, [1, 1, 1, 1]),
    'HGT': (hgt_neighbor, [0.5**2, 1.5**2]),
    'nodes': (lambda: saint(L.GraphSAINTNodeSampler)[:, 0], [1, 2, 2, 1]),
    'edges': (lambda: saint(L.GraphSAINTEdgeSampler).amin(1), [1.5, 1, 1.5]),
    'walks':
    (lambda: saint(L.GraphSAINTRandomWalkSampler, walk_length=1)[:, 1],
     [0.5, 1.5, 1.5, 0.5]),
    'negatives': (negatives, [1, 2, 3]),
    'classes': (classes, [1, 1, 1]),
}  # yapf: disable


@pytest.mark.parametrize('name', ODDS)
def test_odds(name):
    draw, odds = ODDS[name]
    counts = draw().bincount().numpy()
    expected = np.array(odds) / sum(odds) * counts.sum()
    assert chisquare(counts, expected).pvalue > 1e-3


NAME = st.sampled_from(
    ['a', 'a_', '_a', 'a__a', '__', '0', 'rev_a', 'x', 'a b', "a'", 'é.'])
BY_TYPE = {
    'NeighborLoader': lambda g, kind: L.NeighborLoader(g, [2, 2], kind[2]),
    'HGTLoader': lambda g, kind: L.HGTLoader(g, [2, 2], kind[2]),
    'LinkNeighborLoader':
    lambda g, kind: L.LinkNeighborLoader(g, [2], kind, neg_sampling='binary'),
    'RandomNodeLoader': lambda g, kind: L.RandomNodeLoader(g, 2),
    'DataLoader': lambda g, kind: L.DataLoader([g, g], 2),
}  # yapf: disable


@pytest.mark.parametrize('name', BY_TYPE)
@QUICK
@given(st.lists(NAME, min_size=2, max_size=2, unique=True))
def test_names_of_types_change_nothing(name, names):
    def run(names):
        data, kinds = HeteroData(), [*itertools.product(names, repeat=3)]
        for key in names:
            data[key].x = NODES[:4]
        for i, kind in enumerate(kinds):
            data[kind].edge_index = EDGES[:, i:i + 3] % 4
        torch.manual_seed(0)
        return [([store.x.tolist() for store in batch.node_stores],
                 [batch[kind].edge_index.tolist() for kind in kinds])
                for batch in BY_TYPE[name](data, kinds[-2])]

    for tried in (names, ['a', 'a__a']):
        assert run(tried) == run(['first', 'second'])
