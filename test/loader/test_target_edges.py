import pytest
import torch

from torch_geometric.data import Data, HeteroData
from torch_geometric.loader import LinkNeighborLoader

BUYS = ('user', 'buys', 'item')


def pairs(edge_index):
    return set(map(tuple, edge_index.t().tolist()))


@pytest.mark.parametrize('options', [
    {},
    dict(disjoint=True),
    dict(subgraph_type='induced'),
    dict(neg_sampling='triplet'),
])
def test_exactly_the_targets_and_their_reverses_go(options):
    edge_index = torch.randint(12, (2, 50))
    data = Data(edge_index=edge_index, edge_attr=edge_index.t(), num_nodes=12)
    batches = []
    for exclude in (False, True):
        torch.manual_seed(0)
        batches.append([
            *LinkNeighborLoader(data, [-1, -1], batch_size=5,
                                exclude_target_edges=exclude, **options)
        ])
    for whole, batch in zip(*batches, strict=True):
        links = edge_index[:, batch.input_id]
        found = batch.n_id[batch.edge_index]
        assert pairs(found) == pairs(
            whole.n_id[whole.edge_index]) - pairs(links) - pairs(links.flip(0))
        assert found.equal(batch.edge_attr.t())
        assert sum(batch.get('num_sampled_edges',
                             [batch.num_edges])) == batch.num_edges


@pytest.mark.parametrize('name, count, exclude', [
    ('rev_buys', 2, True),
    ('bought_by', 3, True),
    ('bought_by', 2, [('item', 'bought_by', 'user')]),
])
def test_reverse_types(name, count, exclude):
    data = HeteroData(user=dict(num_nodes=2), item=dict(num_nodes=2))
    links = data[BUYS].edge_index = torch.tensor([[0, 0, 1], [1, 0, 1]])
    data['item', name, 'user'].edge_index = links[:, :count].flip(0, 1)
    data['item', 'seen_by', 'user'].edge_index = torch.tensor([[1], [0]])
    batch, = LinkNeighborLoader(data, [-1], (BUYS, links[:, :1]),
                                exclude_target_edges=exclude)
    assert [batch[key].num_edges
            for key in ('buys', name, 'seen_by')] == [1, 1, 1]


def test_an_earlier_link_of_the_same_pair_stays():
    data = Data(edge_index=torch.tensor([[0, 0, 0], [1, 1, 1]]),
                at=torch.tensor([5, 3, 9]), num_nodes=2)
    batch, = LinkNeighborLoader(data, [-1], data.edge_index[:, :1],
                                edge_label_time=data.at[:1], time_attr='at',
                                exclude_target_edges=True)
    assert batch.at.tolist() == [3]
