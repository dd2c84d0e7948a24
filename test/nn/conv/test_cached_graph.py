import warnings

import pytest
import torch

from torch_geometric import nn

X = torch.ones(3, 2)
EDGES = torch.tensor([[0, 1, 1, 2], [1, 0, 2, 1]])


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
def test_a_layer_that_has_no_use_for_its_cache():
    conv = nn.GCNConv(2, 2, cached=True, normalize=False)
    conv(X, EDGES)
    assert conv(X, EDGES[:, :1])[0].equal(conv.bias)


def test_a_cached_layer_does_not_read_a_large_graph_again(monkeypatch):
    conv, edges = nn.SGConv(2, 2, cached=True), EDGES.repeat(1, 5000)
    expected = conv(X, edges)
    with monkeypatch.context() as patch:
        patch.delattr('torch_geometric.nn.conv._cached_graph._sums')
        assert conv(X, edges).equal(conv(X, edges.clone()))
    edges[0] = 0
    with pytest.warns(UserWarning, match='another graph'):
        assert conv(X, edges).equal(expected)
