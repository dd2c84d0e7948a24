import pytest
import torch

import torch_geometric.transforms as T
from torch_geometric.data import Data, HeteroData
from torch_geometric.utils import to_dense_adj, to_edge_index, to_undirected

BUYS, BOUGHT = ('user', 'buys', 'item'), ('item', 'bought_by', 'user')


def random_edges(count=300):
    torch.manual_seed(0)
    return torch.randint(25, (2, count))


def pairs(edges, kind=tuple):
    return {kind(pair) for pair in edges.t().tolist()}


def positives(store):
    return store.edge_label_index[:, store.edge_label > 0]


@pytest.mark.parametrize('prepare', [
    to_undirected,
    lambda edges: edges,
    lambda edges: torch.cat([edges, edges.flip(0), edges[:, :9]], dim=1),
    lambda edges: to_undirected(edges)[:, 1:].int(),
])
@pytest.mark.parametrize('is_undirected', [None, True])
@pytest.mark.parametrize('disjoint', [0.0, 0.3])
def test_no_link_is_in_two_splits_or_lost(prepare, is_undirected, disjoint):
    edges = prepare(random_edges())
    options = {} if is_undirected is None else {'is_undirected': True}
    splits = T.RandomLinkSplit(disjoint_train_ratio=disjoint,
                               neg_sampling_ratio=0.1,
                               **options)(Data(edge_index=edges, num_nodes=25))
    for split in splits if disjoint else splits[1:]:
        held = pairs(positives(split), frozenset)
        assert held and not held & pairs(split.edge_index, frozenset)
    assert held | pairs(split.edge_index, frozenset) == pairs(edges, frozenset)


def test_the_sizes_hold_beside_repeated_edges():
    data = Data(edge_index=random_edges(), num_nodes=25)
    splits = T.RandomLinkSplit(neg_sampling_ratio=0.1)(data)
    assert [positives(split).size(1) for split in splits] == [210, 30, 60]


def test_each_direction_keeps_its_own_features():
    edges = to_undirected(random_edges())
    data = Data(edge_index=edges, edge_attr=edges[0].float(), num_nodes=25)
    train, _, test = T.RandomLinkSplit(neg_sampling_ratio=0.1)(data)
    assert train.edge_attr.equal(train.edge_index[0].float())
    assert not pairs(positives(test).flip(0)) & pairs(train.edge_index)


def test_a_graph_that_is_said_to_be_directed():
    edges = to_undirected(random_edges())
    torch.manual_seed(1)
    order = torch.randperm(edges.size(1))
    torch.manual_seed(1)
    test = T.RandomLinkSplit(0, 20, is_undirected=False,
                             neg_sampling_ratio=0.1)(Data(
                                 edge_index=edges, num_nodes=25))[2]
    assert positives(test).equal(edges[:, order[-20:]])


def shop():
    data = HeteroData()
    data['user'].num_nodes = data['item'].num_nodes = 40
    data[BUYS].edge_index = edges = random_edges()
    data[BOUGHT].edge_index = edges.flip(0)[:, torch.randperm(300)]
    data[BOUGHT].buyer = data[BOUGHT].edge_index[1] + 0.5
    data['item', 'shown_to', 'user'].edge_index = torch.randint(25, (2, 300))
    return data


@pytest.mark.parametrize('edge_types', [BUYS, [BUYS], [BOUGHT, BUYS]])
def test_a_mirroring_type_of_any_name_is_split_alike(edge_types):
    data = shop()
    for split in T.RandomLinkSplit(edge_types=edge_types)(data):
        mirror = split[BOUGHT]
        assert pairs(mirror.edge_index.flip(0)) == pairs(
            split[BUYS].edge_index)
        assert mirror.buyer.equal(mirror.edge_index[1] + 0.5)
        assert split['shown_to'].num_edges == 300
    assert split[BUYS].num_edges == 240 and data[BOUGHT].num_edges == 300


def test_a_reverse_type_that_holds_only_some_links():
    data = shop()
    data['item', 'rev_buys',
         'user'].edge_index = random_edges().flip(0)[:, :99]
    train, _, test = T.RandomLinkSplit(edge_types=BUYS)(data)
    seen = pairs(train['rev_buys'].edge_index.flip(0))
    assert seen and not seen & pairs(positives(test[BUYS]))


@pytest.mark.parametrize('layout', [None, torch.sparse_coo, torch.sparse_csr])
def test_a_matrix_beside_the_edges(layout):
    edges = random_edges(100)
    matrix = to_dense_adj(edges, max_num_nodes=25)[0].t()
    matrix = matrix if layout is None else matrix.to_sparse(layout=layout)
    data = Data(edge_index=edges, adj_t=matrix, num_nodes=25)
    train = T.RandomLinkSplit()(data)[0]
    assert train.adj_t.layout == matrix.layout
    entries = to_edge_index(train.adj_t.to_dense().to_sparse())[0]
    assert pairs(entries.flip(0)) == pairs(train.edge_index)


def test_no_negative_has_its_reverse_in_another_split():
    data = Data(edge_index=to_undirected(random_edges(100)), num_nodes=25)
    train, val, test = (pairs(split.edge_label_index, frozenset)
                        for split in T.RandomLinkSplit(20, 30)(data))
    assert not (train & val or train & test or val & test)
