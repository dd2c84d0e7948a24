import pytest
import torch

from torch_geometric import nn

X = torch.ones(3, 2)
EDGES = torch.tensor([[0, 1, 1, 2], [1, 0, 2, 1]])


def test_ignored_edge_features():
    with pytest.warns(UserWarning, match="ignores 'edge_attr'.*'edge_dim'"):
        nn.GATConv(2, 2)(X, EDGES, torch.ones(4, 1))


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
def test_the_warning_can_be_turned_off(monkeypatch):
    monkeypatch.setenv('PYG_CHECK_INPUTS', '0')
    conv = nn.GATConv(2, 2)
    assert conv(X, EDGES, torch.ones(4, 1)).equal(conv(X, EDGES))
