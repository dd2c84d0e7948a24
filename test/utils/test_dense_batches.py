import pytest
import torch

from torch_geometric.utils import dense_to_sparse


@pytest.mark.parametrize('mask', [None, torch.ones(2, 2, dtype=torch.bool)])
def test_gradient(mask):
    adj = torch.tensor([[[0., 2.], [3., 0.]], [[0., 4.], [0., 0.]]])
    adj.requires_grad_()
    dense_to_sparse(adj.mT, mask)[1].sum().backward()
    assert adj.grad.equal((adj != 0).float())


def test_masked_nodes_have_no_edges():
    mask = torch.tensor([[True, False, True], [False, True, False]])
    index, weight = dense_to_sparse(torch.arange(1, 19).view(2, 3, 3), mask)
    assert index.tolist() == [[0, 0, 1, 1, 2], [0, 1, 0, 1, 2]]
    assert weight.tolist() == [1, 3, 7, 9, 14]
