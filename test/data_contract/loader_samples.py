"""A sample of each public loader and sampler, or the reason why it has none.

A sample takes a graph and returns the batches of one epoch.
"""
from unittest import mock

import torch
from transform_samples import sample, typed

from torch_geometric import loader as L
from torch_geometric import sampler as S
from torch_geometric.loader import ibmb_loader
from torch_geometric.transforms import ToUndirected
from torch_geometric.typing import WITH_COMPILED_SPARSE

TO_B = ('a', 'to', 'b')
WHOLE = 'it takes one graph'
NEEDS_EDGES = 'it draws edges'
BY_METIS = 'METIS follows the order of the edges'
ONE_PART = 'it needs more nodes than parts'


def without_y(graph):
    """A loader takes `y` for the labels of the nodes."""
    del graph.y
    return graph


def epoch(make, form=sample, prepare=without_y, **exempt):
    return form(lambda g: [batch for batch in make(g)], prepare, batch=WHOLE,
                **exempt)


def neighbors(g, **kwargs):
    return L.NeighborLoader(g, [2, 2], batch_size=4, **kwargs)


def links(g, kind=None, **kwargs):
    store = g if kind is None else g[kind]
    pairs = store.edge_label_index
    return L.LinkNeighborLoader(g, [2], (kind, pairs) if kind else pairs,
                                store.edge_label, batch_size=9, **kwargs)


def of_nodes(cls, seeds=None, **kwargs):
    return lambda g: L.NodeLoader(g, cls(g, [2], **kwargs), seeds, batch_size=4
                                  )


def parts(g, **kwargs):
    return L.ClusterData(g, min(3, g.num_nodes), log=False, **kwargs)


def saint(cls, **kwargs):
    return lambda g: cls(g, 3, num_steps=2, sample_coverage=1, log=False, **
                         kwargs)


def for_ibmb(graph):
    graph.y = graph.node_id % 2
    return ToUndirected()(graph)


def ibmb_of(g, seeds, **kwargs):
    """A compiled `torch_sparse` may lack METIS, and any parts will do."""
    def halves(*_):
        return torch.arange(g.num_nodes).chunk(2)

    with mock.patch.object(
            ibmb_loader, 'get_partitions',
            halves if WITH_COMPILED_SPARSE else ibmb_loader.get_partitions):
        return ibmb_loader.IBMBBatchLoader(g, 'rand', 2, seeds, **kwargs)


def ibmb(g):
    for batch in ibmb_of(g, torch.arange(g.num_nodes)):
        yield without_y(batch.clone())


def in_graphs(cls):
    return lambda g: (batch[i] for batch in cls([g, g, g], 2)
                      for i in range(len(batch)))


SAMPLES = {
    'DataLoader': epoch(in_graphs(L.DataLoader)),
    'DataLoader (typed)': epoch(in_graphs(L.DataLoader), typed),
    'DataListLoader': epoch(in_graphs(L.DataListLoader)),
    'NeighborLoader': epoch(neighbors),
    'NeighborLoader (disjoint)':
    epoch(lambda g: neighbors(g, disjoint=True, replace=True)),
    'NeighborLoader (induced)':
    epoch(lambda g: neighbors(g, subgraph_type='induced')),
    'NeighborLoader (bidirectional)':
    epoch(lambda g: neighbors(g, subgraph_type='bidirectional')),
    'NeighborLoader (temporal)':
    epoch(lambda g: neighbors(g, time_attr='edge_time',
                              input_time=g.node_id % 11)),
    'NeighborLoader (typed)':
    epoch(lambda g: neighbors(g, input_nodes='b', weight_attr='edge_weight'),
          typed),
    'LinkNeighborLoader': epoch(links),
    'LinkNeighborLoader (typed)':
    epoch(lambda g: links(g, TO_B, disjoint=True), typed),
    'HGTLoader':
    epoch(lambda g: L.HGTLoader(g, [3, 3], 'b', batch_size=4), typed),
    'NodeLoader':
    epoch(of_nodes(S.NeighborSampler, sample_direction='backward')),
    'LinkLoader':
    epoch(lambda g: L.LinkLoader(g, S.NeighborSampler(g, [2]),
                                 g.edge_label_index, g.edge_label,
                                 batch_size=9)),
    'NeighborSampler (typed)':
    epoch(of_nodes(S.NeighborSampler, 'a', sample_direction='backward'),
          typed),
    'BidirectionalNeighborSampler':
    epoch(of_nodes(S.BidirectionalNeighborSampler)),
    'BidirectionalNeighborSampler (disjoint)':
    epoch(of_nodes(S.BidirectionalNeighborSampler, disjoint=True)),
    'HGTSampler': epoch(of_nodes(S.HGTSampler, 'a'), typed),
    'ClusterData': epoch(parts, edge_order=BY_METIS),
    'ClusterLoader':
    epoch(lambda g: L.ClusterLoader(parts(g, sparse_format='csc'),
                                    batch_size=2, shuffle=True)),
    'GraphSAINTNodeSampler':
    epoch(saint(L.GraphSAINTNodeSampler), no_edges=NEEDS_EDGES),
    'GraphSAINTEdgeSampler':
    epoch(saint(L.GraphSAINTEdgeSampler), no_edges=NEEDS_EDGES),
    'GraphSAINTRandomWalkSampler':
    epoch(saint(L.GraphSAINTRandomWalkSampler, walk_length=2)),
    'ShaDowKHopSampler':
    epoch(lambda g: L.ShaDowKHopSampler(g, 2, 2, batch_size=4)),
    'RandomNodeLoader':
    epoch(lambda g: L.RandomNodeLoader(g, 2, shuffle=True)),
    'RandomNodeLoader (typed)':
    epoch(lambda g: L.RandomNodeLoader(g, 2, shuffle=True), typed),
    'IBMBBatchLoader': epoch(ibmb, prepare=for_ibmb, one_node=ONE_PART),
    'ZipLoader':
    epoch(lambda g: (batch for both in L.CachedLoader(L.ZipLoader(
        [neighbors(g), neighbors(g)], batch_size=4)) for batch in both)),
    'CachedLoader': epoch(lambda g: L.CachedLoader(neighbors(g))),
    'PrefetchLoader': epoch(lambda g: L.PrefetchLoader(neighbors(g), 'cpu')),
}  # yapf: disable

UNSAMPLED = {
    'it is a base class': 'AffinityMixin BaseSampler GraphSAINTSampler',
    'it holds the arguments or the result of a sampler, and runs with each':
    '''EdgeSamplerInput HeteroSamplerOutput NodeSamplerInput NumNeighbors
    SamplerOutput''',
    'it gives no graph with edges, so its epochs or its odds are checked': '''
        DenseDataLoader DynamicBatchSampler ImbalancedSampler NegativeSampling
        TemporalDataLoader''',
    'it needs Numba, so only its input is checked': 'IBMBNodeLoader',
}  # yapf: disable
