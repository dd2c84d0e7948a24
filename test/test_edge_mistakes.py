import warnings

import pytest
import torch

from torch_geometric import nn, utils

X = torch.ones(3, 2)
EDGES = torch.tensor([[0, 1, 1, 2], [1, 0, 2, 1]])


@pytest.mark.parametrize('call', [
    utils.to_undirected,
    utils.coalesce,
    utils.sort_edge_index,
    utils.is_undirected,
    utils.add_self_loops,
    utils.remove_self_loops,
    utils.to_dense_adj,
    utils.negative_sampling,
    lambda edges: nn.GCNConv(2, 2)(X, edges),
    lambda edges: nn.GATConv(2, 2)(X, edges),
])
def test_an_edge_list_the_wrong_way_round(call):
    with pytest.raises(ValueError, match=r'got \[4, 2\].*edge_index.t\(\)'):
        call(EDGES.t())


@pytest.mark.parametrize('length', [3, 5])
@pytest.mark.parametrize('call', [
    lambda attr: utils.to_undirected(EDGES, attr),
    lambda attr: utils.coalesce(EDGES, [attr]),
    lambda attr: nn.GCNConv(2, 2)(X, EDGES, attr),
    lambda attr: nn.GraphConv(2, 2)(X, EDGES, attr),
    lambda attr: nn.GATv2Conv(2, 2, edge_dim=1)(X, EDGES, attr),
    lambda attr: nn.TransformerConv(2, 2, edge_dim=1)(X, EDGES, attr[:, None]),
    lambda attr: nn.RGCNConv(2, 2, 2)(X, EDGES, attr.long()),
])
def test_attributes_of_the_wrong_length(call, length):
    with pytest.raises(ValueError, match=rf"'edge_\w+'.*4 edges.*\[{length}"):
        call(torch.ones(length))


@pytest.mark.parametrize('conv', [
    nn.GCNConv(2, 2),
    nn.TAGConv(2, 2),
    nn.ChebConv(2, 2, 2),
])
def test_a_float_index(conv):
    with pytest.raises(ValueError, match=r'float32.*edge_index.long\(\)'):
        conv(X, EDGES.float())


def test_weights_in_the_place_of_size():
    with pytest.raises(ValueError, match="'size'.*by keyword"):
        nn.SAGEConv(2, 2)(X, EDGES, torch.ones(4))


def test_ignored_edge_features():
    with pytest.warns(UserWarning, match="ignores 'edge_attr'.*'edge_dim'"):
        nn.GATConv(2, 2)(X, EDGES, torch.ones(4, 1))


@pytest.mark.parametrize('cls', [nn.GCNConv, nn.SGConv])
def test_a_cached_layer_given_another_graph(cls):
    conv, other = cls(2, 2, cached=True), (EDGES + 1) % 3
    with warnings.catch_warnings():
        warnings.simplefilter('error')
        conv(X, other)
        conv.reset_parameters()
        conv(X, EDGES)
        conv(X, EDGES.flip(1))
    with pytest.warns(UserWarning, match="'cached=True'.*another graph"):
        conv(X, other)


@pytest.mark.filterwarnings('error::UserWarning')
def test_features_that_all_edges_share():
    shared = torch.tensor([10.0, 20.0])
    for attr in [shared, shared.view(1, 2)]:
        out = nn.GINEConv(torch.nn.Identity())(X, EDGES, attr)
        assert out.tolist() == [[12, 22], [23, 43], [12, 22]]

    for conv in [
            nn.GINEConv(torch.nn.Linear(2, 2), edge_dim=5),
            nn.TransformerConv(2, 3, edge_dim=5)
    ]:
        attr = torch.arange(5.0)
        torch.testing.assert_close(conv(X, EDGES, attr),
                                   conv(X, EDGES, attr.expand(4, 5)))


@pytest.mark.filterwarnings('error::UserWarning')
def test_a_subclass_that_reads_its_edge_features_is_not_warned():
    class Given(nn.GATConv):
        def edge_update(self, edge_attr):
            return edge_attr

    conv = Given(2, 2, add_self_loops=False)
    _, (_, alpha) = conv(X, EDGES, torch.ones(4, 1),
                         return_attention_weights=True)
    assert alpha.tolist() == [[1]] * 4


@pytest.mark.filterwarnings('error::UserWarning')
def test_a_layer_that_has_no_use_for_its_cache():
    conv = nn.GCNConv(2, 2, cached=True, normalize=False)
    conv(X, EDGES)
    assert conv(X, EDGES[:, :1])[0].equal(conv.bias)


def test_a_cached_layer_does_not_read_a_large_graph_again(monkeypatch):
    conv, edges = nn.SGConv(2, 2, cached=True), EDGES.repeat(1, 5000)
    expected = conv(X, edges)
    with monkeypatch.context() as patch:
        patch.delattr('torch_geometric.nn.conv._overlooked._sums')
        assert conv(X, edges).equal(conv(X, edges.clone()))
    edges[0] = 0
    with pytest.warns(UserWarning, match='another graph'):
        assert conv(X, edges).equal(expected)


@pytest.mark.filterwarnings('error::UserWarning')
def test_the_checks_can_be_turned_off(monkeypatch):
    monkeypatch.setenv('PYG_CHECK_INPUTS', '0')
    assert utils.sort_edge_index(EDGES,
                                 torch.arange(5))[1].tolist() == [0, 1, 2, 3]
    nn.GATConv(2, 2)(X, EDGES, torch.ones(4, 1))

    monkeypatch.setattr('torch_geometric.backend.use_fused_message_passing',
                        True)
    with pytest.raises(IndexError, match='larger than 2'):
        nn.SimpleConv()(X, EDGES + 1)


def test_the_checks_break_no_compiled_graph():
    conv = nn.GCNConv(2, 2, add_self_loops=False)
    compiled = torch.compile(conv, backend='eager', fullgraph=True)
    torch.testing.assert_close(compiled(X, EDGES, torch.ones(4)),
                               conv(X, EDGES))
