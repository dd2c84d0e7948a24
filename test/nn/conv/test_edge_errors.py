import pytest
import torch

from torch_geometric import nn


@pytest.mark.parametrize('make', [
    lambda: nn.GCNConv(2, 2),
    lambda: nn.SAGEConv(2, 2),
    lambda: nn.ChebConv(2, 2, 2),
    lambda: nn.MFConv(2, 2),
    lambda: nn.TopKPooling(2),
    nn.InnerProductDecoder,
])
@pytest.mark.parametrize('edge', [[3, 0], [0, 3], [0, -9]])
def test_an_index_out_of_range_names_its_argument(make, edge):
    with pytest.raises((IndexError, RuntimeError, ValueError),
                       match='edge_index'):
        make()(torch.ones(3, 2), torch.tensor([edge, [1, 2], [2, 1]]).t())


def test_another_index_is_not_blamed_on_the_edges():
    with pytest.raises(IndexError) as caught:
        nn.LightGCN(3, 2, 1)(torch.tensor([[0], [1]]), torch.tensor([[0],
                                                                     [7]]))
    assert "'edge_index'" not in str(caught.value)
