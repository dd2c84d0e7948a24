import pytest
import torch

from torch_geometric import EdgeIndex, nn
from torch_geometric.testing import withCUDA, withPackage
from torch_geometric.testing.recorder import OperationRecorder
from torch_geometric.typing import SparseTensor
from torch_geometric.utils import spmm

ADJ = torch.tensor([[0.0, 1, 2], [2, 0, 0], [1, 1, 0]])
EDGES, WEIGHTS = ADJ.nonzero().t().flip(0), ADJ[ADJ > 0]
LAYOUTS = [torch.sparse_coo, torch.sparse_csr]


@pytest.mark.parametrize('layout', LAYOUTS)
def test_spmm_in_half_precision_and_for_a_batch(layout):
    adj, x = ADJ.to_sparse(layout=layout), torch.arange(12.0).view(2, 3, 2)
    assert spmm(adj, x).equal(ADJ @ x)
    with torch.autocast('cpu', torch.bfloat16):
        assert spmm(adj, x[0].bfloat16()).tolist() == [[10, 13], [0, 2],
                                                       [2, 4]]


@withCUDA
@pytest.mark.parametrize('layout', LAYOUTS)
def test_spmm_takes_the_maximum(device, layout):
    adj, x = ADJ.to_sparse(layout=layout), torch.tensor([[1.0], [5], [2]])
    assert spmm(adj.to(device), x.to(device), 'max').tolist() == [[5], [2],
                                                                  [5]]


@withCUDA
@pytest.mark.parametrize('transpose', [False, True])
def test_edge_index_multiplies_in_half_precision(device, transpose):
    edges = EdgeIndex((EDGES if transpose else EDGES.flip(0)).contiguous(),
                      sort_order='col' if transpose else 'row').to(device)
    x = torch.tensor([[1.0], [5], [2]], device=device, requires_grad=True)
    with torch.autocast(device.type, torch.bfloat16):
        out = edges.matmul(x.bfloat16(), WEIGHTS.to(device),
                           transpose=transpose)
    out.sum().backward()
    assert out.tolist() == [[9], [2], [6]]
    assert x.grad.tolist() == [[3], [2], [2]]


def test_sparse_weights_can_be_learned():
    weight, x = WEIGHTS.clone().requires_grad_(), torch.randn(3, 1)
    conv = nn.GCNConv(1, 1, bias=False)
    adj = torch.sparse_coo_tensor(EDGES.flip(0), weight, (3, 3)).coalesce()
    dense = torch.eye(3).index_put(tuple(EDGES.flip(0)), weight)
    root = dense.sum(dim=1).sqrt()
    expected = dense / root / root.view(-1, 1) @ conv.lin(x)
    torch.testing.assert_close(torch.autograd.grad(conv(x, adj).sum(), weight),
                               torch.autograd.grad(expected.sum(), weight))


@pytest.fixture
def deterministic():
    torch.use_deterministic_algorithms(True)
    yield
    torch.use_deterministic_algorithms(False)


@pytest.mark.parametrize('reduce', ['min', 'max'])
def test_an_ordered_extreme_builds_no_messages(deterministic, reduce):
    torch.manual_seed(0)
    dense = torch.rand(6, 5, dtype=torch.float64).sub(0.3).relu()
    dense[2] = 0
    x = torch.randn(5, 7, dtype=torch.float64, requires_grad=True)

    def run(x):
        return spmm(dense.to_sparse_csr(), x, reduce)

    with OperationRecorder() as recorder:
        out = run(x)
        out.sum().backward()
    messages = (int(dense.count_nonzero()), 7)
    assert not any(shape == messages for op in recorder.operations
                   for _, shape in op.outputs)

    for row, weights in zip(out, dense, strict=True):
        products = (weights[:, None] * x)[weights != 0]
        expected = getattr(products,
                           f'a{reduce}')(0) if weights.any() else 0 * x[0]
        torch.testing.assert_close(row, expected)
    assert torch.autograd.gradcheck(run, x)
    assert torch.autograd.gradgradcheck(lambda x: run(x).square(), x)


@withPackage('torch_sparse')
@pytest.mark.parametrize('reduce', ['sum', 'max'])
def test_a_sparse_tensor_gives_the_type_of_the_features(deterministic, reduce):
    out = spmm(SparseTensor.from_dense(ADJ.double()), torch.ones(3, 1), reduce)
    assert out.dtype == torch.float32
    assert out.view(-1).tolist() == {
        'sum': [3, 2, 2],
        'max': [2, 2, 1]
    }[reduce]
