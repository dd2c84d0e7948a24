import pytest
import torch
from scipy.stats import chisquare

from torch_geometric.data import Data, HeteroData
from torch_geometric.loader import LinkLoader, LinkNeighborLoader
from torch_geometric.sampler import NegativeSampling, NeighborSampler

BUYS = ('user', 'buys', 'item')


def matrix(density, shape=(20, 20)):
    torch.manual_seed(0)
    adj = torch.rand(shape) < density
    adj[:, 0] = False
    return adj


def negatives(batch, kind=None):
    src, dst = (batch, batch) if kind is None else (batch[kind[0]],
                                                    batch[kind[-1]])
    if 'src_index' in src:
        targets = dst.n_id[dst.dst_neg_index].view(len(src.src_index), -1)
        sources = src.n_id[src.src_index].view(-1, 1).expand_as(targets)
        return sources.flatten(), targets.flatten()
    store = batch if kind is None else batch[kind]
    pairs = store.edge_label_index[:, store.edge_label == 0]
    return src.n_id[pairs[0]], dst.n_id[pairs[1]]


@pytest.mark.parametrize('density', [0.3, 0.99])
@pytest.mark.parametrize('mode', ['binary', 'triplet'])
@pytest.mark.parametrize('disjoint', [False, True])
@pytest.mark.parametrize('direction', ['forward', 'backward'])
@pytest.mark.parametrize('kind', [None, BUYS])
def test_a_negative_is_no_edge_and_no_positive(density, mode, disjoint,
                                               direction, kind):
    adj = matrix(density, (20, 30 if kind else 20))
    edges, labelled = adj.nonzero()[::2].t(), adj.nonzero()[1::2].t()
    data = Data(edge_index=edges, num_nodes=20)
    if kind:
        data, labelled = HeteroData(), (kind, labelled)
        data['user'].num_nodes, data['item'].num_nodes = adj.shape
        data[kind].edge_index = edges
    sampler = NeighborSampler(data, [0], disjoint=disjoint,
                              sample_direction=direction)
    for batch in LinkLoader(data, sampler, labelled, batch_size=32,
                            neg_sampling=NegativeSampling(mode, 3)):
        sources, targets = negatives(batch, kind)
        assert len(sources) >= 3 and not adj[sources, targets].any()


@pytest.mark.parametrize('density', [0.5, 0.97])
def test_the_free_pairs_keep_their_odds(density):
    adj, weight = matrix(density), torch.arange(1.0, 21)
    data = Data(edge_index=adj.nonzero().t(), num_nodes=20)
    batch, = LinkNeighborLoader(
        data, [0], batch_size=400,
        neg_sampling=NegativeSampling('binary', 200, weight.sqrt(), weight))
    sources, targets = negatives(batch)
    seen = (20 * sources + targets).bincount(minlength=400)[~adj.flatten()]
    odds = weight.sqrt().outer(weight)[~adj].double()
    assert chisquare(seen, odds / odds.sum() * seen.sum()).pvalue > 1e-3


@pytest.mark.parametrize('mode', ['binary', 'triplet'])
def test_a_graph_without_negatives(mode):
    data = Data(edge_index=torch.ones(3, 3).nonzero().t(), num_nodes=3)
    with pytest.raises(ValueError, match='there is no negative'):
        list(LinkNeighborLoader(data, [1], neg_sampling=mode))
