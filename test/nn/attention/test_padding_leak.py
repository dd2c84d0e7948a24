import pytest
import torch

from torch_geometric.nn import attention
from torch_geometric.nn.aggr import utils
from torch_geometric.testing import withDevice

LINEAR = {
    'performer':
    lambda: attention.PerformerAttention(8, 2, 8, qkv_bias=True),
    'sgformer':
    lambda: attention.SGFormerAttention(8, 2, 8, qkv_bias=True),
    'polynormer':
    lambda: attention.PolynormerAttention(8, 2, 4),
    'polynormer_q':
    lambda: attention.PolynormerAttention(8, 2, 4, qk_shared=False),
}
LAYERS = {
    **LINEAR,
    'set': lambda: utils.SetAttentionBlock(8, 2),
    'induced': lambda: utils.InducedSetAttentionBlock(8, 3, 2),
    'pooling': lambda: utils.PoolingByMultiheadAttention(8, 5, 2),
}


@withDevice
@pytest.mark.parametrize('name', LAYERS)
@pytest.mark.parametrize('padding', [0.0, 1e30, float('inf'), float('nan')])
def test_padding_reaches_no_output_and_no_gradient(device, name, padding):
    torch.manual_seed(0)
    layer = LAYERS[name]().to(device).eval()
    x = torch.randn(1, 5, 8, device=device, requires_grad=True)

    def results(out):
        inputs = [x, *layer.parameters()]
        return out, torch.autograd.grad(out.sin().sum(), inputs)

    # Beside it, a full graph and an empty one.
    dense = torch.full((3, 40, 8), padding, device=device)
    dense[0, :5], dense[1] = x[0], torch.randn(40, 8)
    mask = torch.arange(40) < torch.tensor([[5], [40], [0]])
    out = layer(dense, mask.to(device))
    assert out.isfinite().all()
    torch.testing.assert_close(results(out[:1, :5]), results(layer(x)))


@withDevice
@pytest.mark.parametrize('name', LINEAR)
@pytest.mark.parametrize('dtype', [torch.float16, torch.bfloat16])
def test_half_precision_on_100_000_nodes(device, name, dtype):
    torch.manual_seed(0)
    layer = LINEAR[name]().to(device)
    x = torch.randn(1, 100_000, 8, device=device, requires_grad=True)
    expected = layer(x)
    with torch.autocast(device.type, dtype):
        out = layer(x)
    assert out.dtype == dtype
    assert (out -
            expected).norm() < 4 * torch.finfo(dtype).eps * out.float().norm()
    out[:, :100].sum().backward()
    assert x.grad.isfinite().all()


def test_sgformer_follows_its_formula_in_float64():
    layer, x = LINEAR['sgformer']().double(), torch.randn(7, 8).double()
    q, k, v = (lin(x).view(7, 2, 8).transpose(0, 1)
               for lin in [layer.q, layer.k, layer.v])
    weight = torch.cosine_similarity(q[:, :, None], k[:, None], dim=-1)
    weight = weight + 7 * torch.eye(7)
    expected = (weight @ v / weight.sum(-1, keepdim=True)).mean(0)
    torch.testing.assert_close(layer(x[None])[0], expected)


def test_a_projection_of_the_users_own_gets_no_mask():
    class Values(torch.nn.Module):
        def forward(self, q, k, v):
            return v

    attn, x = attention.PerformerAttention(4, 1), torch.randn(1, 3, 4)
    attn.fast_attn = Values()
    out = attn(x, torch.tensor([[True, True, False]]))
    torch.testing.assert_close(out[:, :2], attn.attn_out(attn.v(x[:, :2])))
