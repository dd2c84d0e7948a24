import pytest
import torch

from torch_geometric.testing import withCUDA
from torch_geometric.utils import to_torch_csr_tensor
from torch_geometric.utils.sparse import set_sparse_value

EDGES = torch.tensor([[0, 0, 2], [1, 2, 0]])
MAKERS = [
    to_torch_csr_tensor,
    lambda edges, values, size: set_sparse_value(
        to_torch_csr_tensor(edges, None, size), values),
]


@withCUDA
@pytest.mark.parametrize('make', MAKERS)
@pytest.mark.parametrize('shape', [(3, ), (3, 2)])
def test_the_gradient_stays_sparse(device, make, shape):
    values = torch.randn(shape, device=device, requires_grad=True)
    torch.use_deterministic_algorithms(True)
    try:
        adj = make(EDGES.to(device), values, 2**22)  # Dense, it is 70 TB.
        adj.values().square().sum().backward()
    finally:
        torch.use_deterministic_algorithms(False)
    assert values.grad.equal(2 * values)


@withCUDA
@pytest.mark.parametrize('make', MAKERS)
def test_a_dense_gradient_is_read_at_the_entries(device, make):
    values = torch.ones(3, device=device, requires_grad=True)
    x = torch.tensor([[1.0], [5], [2]], device=device)
    (make(EDGES.to(device), values, 3) @ x).sum().backward()
    assert values.grad.tolist() == [5, 2, 1]
