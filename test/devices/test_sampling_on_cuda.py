"""Loaders and the models that sample take a graph on the simulated device."""
import pytest
import torch
from simulation import default_device

from torch_geometric import loader, nn, utils
from torch_geometric.data import Data, HeteroData, TemporalData
from torch_geometric.sampler import NegativeSampling

EDGE = 'v', 'to', 'v'


def graph(device):
    nodes = torch.arange(24, device=device)
    edges = torch.stack([nodes, (nodes * 5 + 1) % 24])
    return Data(x=nodes.view(-1, 1).float(), y=nodes % 2, time=nodes // 4,
                edge_index=torch.cat([edges, edges.flip(0)], dim=1))


def typed(data):
    return HeteroData({
        'v': dict(x=data.x, time=data.time),
        EDGE: dict(edge_index=data.edge_index)
    })


def links(data, *sampling, **options):
    is_typed = isinstance(data, HeteroData)
    index = (data[EDGE] if is_typed else data).edge_index
    if options:
        options['edge_label_time'] = index[0] // 8 + 3
    return loader.LinkNeighborLoader(
        data, [2], (EDGE, index) if is_typed else index, batch_size=8,
        neg_sampling=NegativeSampling(*sampling), **options)


def walks(model):
    return [model.loss(*(x.to(model.embedding.weight.device) for x in batch))
            for batch in model.loader(batch_size=12)]  # yapf: disable


def influence(data):
    conv = nn.GCNConv(1, 2).to(data.x.device)
    return utils.total_influence(conv, data, 1, num_samples=2)


CALLS = {
    'graphs': lambda g: loader.DataLoader([g, g], 2, follow_batch=['x']),
    'neighbors': lambda g: loader.NeighborLoader(g, [2, 2], g.y == 0,
                                                 batch_size=8, shuffle=True),
    'typed neighbors': lambda g: loader.NeighborLoader(typed(g), [2], 'v',
                                                       batch_size=8),
    'earlier neighbors': lambda g: loader.NeighborLoader(
        g, [2], time_attr='time', batch_size=8),
    'induced': lambda g: loader.NeighborLoader(
        g, [2], subgraph_type='induced', batch_size=8),
    'bidirectional': lambda g: loader.NeighborLoader(
        g, [2], subgraph_type='bidirectional', batch_size=8),
    'hgt': lambda g: loader.HGTLoader(typed(g), [4], 'v', batch_size=8),
    'negatives': lambda g: links(g, 'binary'),
    'triplets': lambda g: links(typed(g), 'triplet', 2),
    'earlier negatives': lambda g: links(g, 'binary', time_attr='time'),
    'earlier triplets': lambda g: links(typed(g), 'triplet', time_attr='time'),
    'weighted earlier negatives': lambda g: links(
        g, 'binary', 1, g.y + 1.0, g.y + 1.0, time_attr='time'),
    'ego graphs': lambda g: loader.ShaDowKHopSampler(g, 1, 2, batch_size=8),
    'events': lambda g: loader.TemporalDataLoader(
        TemporalData(g.y, g.time, g.time), 8, neg_sampling_ratio=1.0),
    'types': lambda g: [g.to_heterogeneous(g.y, g.y[g.edge_index[0]])],
    'one type': lambda g: [g.to_heterogeneous()],
    'node2vec': lambda g: walks(
        nn.Node2Vec(g.edge_index, 2, 3, 2, p=2).to(g.x.device)),
    'metapath2vec': lambda g: walks(
        nn.MetaPath2Vec({EDGE: g.edge_index}, 2, [EDGE], 3, 2).to(g.x.device)),
    'influence': influence,
    'random graph': lambda g: [utils.barabasi_albert_graph(6, 2)],
}  # yapf: disable


@pytest.mark.parametrize('where, default', [('cuda', 'cpu'), ('cuda', 'cuda'),
                                            ('cpu', 'cuda')])
@pytest.mark.parametrize('name', CALLS)
def test_it_works_as_on_the_cpu(cuda, name, where, default):
    wanted = list(CALLS[name](graph('cpu')))
    data = graph(where)
    with default_device(default):
        found = list(CALLS[name](data))
    assert [*map(type, found)] == [*map(type, wanted)]
    for batch in found:
        if 'x' in getattr(batch, 'keys', list)() and isinstance(batch, Data):
            assert batch.x.device.type == where
