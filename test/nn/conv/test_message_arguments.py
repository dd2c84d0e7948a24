import pytest
import torch

from torch_geometric import nn

X = torch.ones(3, 2)
EDGES = torch.tensor([[0, 1, 1, 2], [1, 0, 2, 1]])


def test_weights_in_the_place_of_size():
    with pytest.raises(ValueError, match="'size'.*by keyword"):
        nn.SAGEConv(2, 2)(X, EDGES, torch.ones(4))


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


@pytest.mark.parametrize('length', [3, 5])
def test_messages_of_the_wrong_length(length):
    match = rf"'edge_\w+'.*4 edges.*\[{length}"
    with pytest.raises(ValueError, match=match):
        nn.GraphConv(2, 2)(X, EDGES, torch.ones(length))
    with pytest.raises(ValueError, match=match):
        nn.TransformerConv(2, 2, edge_dim=1)(X, EDGES, torch.ones(length, 1))
