import pytest
import torch

from torch_geometric.nn import AGNNConv, MessageNorm, SAGEConv


@pytest.mark.parametrize('dtype', [torch.float16, torch.float32])
def test_a_zero_row_stays_zero(dtype):
    x = torch.tensor([[0.0, 0], [300, 400]], dtype=dtype, requires_grad=True)
    no_edges = torch.empty(2, 0, dtype=torch.long)
    sage = SAGEConv(2, 2, normalize=True, bias=False).to(dtype)
    torch.nn.init.eye_(sage.lin_r.weight)

    outs = [
        500 * sage(x, no_edges),
        AGNNConv().to(dtype)(x, no_edges),
        MessageNorm().to(dtype)(x, x),
    ]
    for out in outs:
        torch.testing.assert_close(out, x)
        assert torch.autograd.grad(out.sum(), x)[0].abs().max() < 2
