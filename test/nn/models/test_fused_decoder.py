import pytest
import torch

from torch_geometric import _ops
from torch_geometric.nn import InnerProductDecoder
from torch_geometric.testing.recorder import OperationRecorder

N, E, C = 30, 9000, 16


@pytest.mark.parametrize('sigmoid', [False, True])
@pytest.mark.parametrize('lowest', [0, -N])
def test_the_decoder_gathers_no_rows(sigmoid, lowest):
    torch.manual_seed(0)
    z = torch.randn(N, C, dtype=torch.double, requires_grad=True)
    pairs, given = torch.randint(lowest, N, (2, E)), z.clone()
    with OperationRecorder() as recorder:
        out = InnerProductDecoder()(given, pairs, sigmoid)
        given.zero_()  # A gather would allow it.
        grad = torch.autograd.grad(out.sin().sum(), z)
    gathers = any(shape == (E, C) for operation in recorder.operations
                  for _, shape in operation.outputs)
    assert gathers == (lowest < 0 or not _ops.has_kernel('edge_dot', z))

    expected = (z @ z.t())[pairs[0], pairs[1]]
    expected = expected.sigmoid() if sigmoid else expected
    torch.testing.assert_close(
        (out, grad), (expected, torch.autograd.grad(expected.sin().sum(), z)))
