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


@pytest.mark.parametrize('conv', [
    nn.GCNConv(2, 2),
    nn.TAGConv(2, 2),
    nn.ChebConv(2, 2, 2),
])
def test_a_float_index(conv):
    with pytest.raises(ValueError, match=r'float32.*edge_index.long\(\)'):
        conv(X, EDGES.float())


def test_the_checks_break_no_compiled_graph():
    conv = nn.GCNConv(2, 2, add_self_loops=False)
    compiled = torch.compile(conv, backend='eager', fullgraph=True)
    torch.testing.assert_close(compiled(X, EDGES, torch.ones(4)),
                               conv(X, EDGES))


@pytest.mark.parametrize('length', [3, 5])
@pytest.mark.parametrize('call', [
    lambda attr: utils.to_undirected(EDGES, attr),
    lambda attr: utils.coalesce(EDGES, [attr]),
    lambda attr: nn.GCNConv(2, 2)(X, EDGES, attr),
    lambda attr: nn.GATv2Conv(2, 2, edge_dim=1)(X, EDGES, attr),
    lambda attr: nn.RGCNConv(2, 2, 2)(X, EDGES, attr.long()),
])
def test_attributes_of_the_wrong_length(call, length):
    with pytest.raises(ValueError, match=rf"'edge_\w+'.*4 edges.*\[{length}"):
        call(torch.ones(length))


def test_the_checks_can_be_turned_off(monkeypatch):
    monkeypatch.setenv('PYG_CHECK_INPUTS', '0')
    _, attr = utils.sort_edge_index(EDGES, torch.arange(5))
    assert attr.tolist() == [0, 1, 2, 3]
