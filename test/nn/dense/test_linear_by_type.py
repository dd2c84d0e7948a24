import pytest
import torch

from torch_geometric import backend
from torch_geometric.nn import HeteroLinear
from torch_geometric.testing.recorder import OperationRecorder


def step(num_types):
    torch.manual_seed(0)
    lin = HeteroLinear(3, 4, num_types).double()
    x = torch.randn(200, 3, dtype=torch.double, requires_grad=True)
    types = torch.randint(num_types - 1, (200, ))  # The last has no row.
    leaves = (x, lin.weight)
    with OperationRecorder() as recorder:
        out = lin(x, types)
        grads = torch.autograd.grad(out.sin().sum(), leaves)

    expected = (x[:, :, None] * lin.weight[types]).sum(1) + lin.bias[types]
    torch.testing.assert_close(
        (out, grads),
        (expected, torch.autograd.grad(expected.sin().sum(), leaves)))
    return sum(shape[:1] == (200, ) for operation in recorder.operations
               for _, shape in operation.outputs)


@pytest.mark.parametrize('num_types', [9, 40])
def test_more_types_take_no_more_passes_over_all_rows(monkeypatch, num_types):
    monkeypatch.setattr(backend, 'use_segment_matmul', False)
    assert step(num_types) == step(3)
