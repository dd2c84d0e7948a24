import copy

import pytest
import torch

from torch_geometric.nn.attention import PerformerAttention
from torch_geometric.nn.attention.performer import linear_attention
from torch_geometric.testing import withDevice

# Some ten roundings of the type, as the linear layers stay in half precision.
TOLERANCE = {torch.float16: 5e-3, torch.bfloat16: 4e-2}


def relative_error(out, expected):
    out, expected = out.detach().cpu().double(), expected.detach()
    return float((out - expected).norm() / expected.norm())


def gradients(attn, x, out):
    weight = torch.linspace(0, 1, x.size(-1), device=x.device)
    loss = (out * weight).sum() / 16
    return torch.autograd.grad(loss, [x, attn.v.weight, attn.attn_out.weight])


@withDevice
@pytest.mark.parametrize('dtype', list(TOLERANCE))
@pytest.mark.parametrize('autocast', [False, True])
def test_performer_in_half_precision(device, dtype, autocast):
    if device.type == 'mps' and dtype == torch.bfloat16:
        pytest.skip("Not every MPS build has bfloat16")
    torch.manual_seed(0)
    attn = PerformerAttention(16, heads=1)
    x = torch.randn(1, 20_000, 16) + 1

    reference, x64 = copy.deepcopy(attn).double(), x.double().requires_grad_()
    expected = reference(x64)

    storage = torch.float32 if autocast else dtype
    attn, x = attn.to(device, storage), x.to(device, storage).requires_grad_()
    with torch.autocast(device.type, dtype=dtype, enabled=autocast):
        out = attn(x)

    assert out.dtype == dtype
    assert relative_error(out, expected) < TOLERANCE[dtype]
    for grad, expected_grad in zip(gradients(attn, x, out),
                                   gradients(reference, x64, expected),
                                   strict=True):
        assert relative_error(grad, expected_grad) < TOLERANCE[dtype]


@withDevice
def test_linear_attention_beyond_the_float16_range(device):
    # All keys are equal, so each output is the mean of the values.
    keys = torch.full((1, 1, 1000, 8), 10.0, device=device).half()
    values = torch.tensor([1.0, 3.0], device=device).repeat(500).half()
    out = linear_attention(keys, keys, values.view(1, 1, -1, 1))
    assert out.dtype == torch.float16
    assert out.unique().tolist() == [2]


@pytest.mark.parametrize('kernel', [torch.exp, torch.nn.PReLU(init=0.0)])
def test_performer_kernels_after_half(kernel):
    torch.manual_seed(0)
    attn = PerformerAttention(8, heads=1, kernel=copy.deepcopy(kernel))
    x = 3 * torch.randn(1, 2000, 8) + 1
    expected = copy.deepcopy(attn).double()(x.double())
    out = attn.half()(x.half())
    assert relative_error(out, expected) < TOLERANCE[torch.float16]

    out.float().mean().backward()
    assert all(p.grad.isfinite().all() for p in attn.parameters())


def test_performer_still_scripts_and_compiles():
    q, k, v = torch.rand(3, 1, 2, 5, 4)
    scores = q @ k.transpose(-1, -2)
    expected = scores / scores.sum(dim=-1, keepdim=True) @ v
    if hasattr(torch.jit, 'script'):
        scripted = torch.jit.script(linear_attention)
        assert torch.allclose(scripted(q, k, v), expected)

    attn, x = PerformerAttention(8, heads=2), torch.randn(1, 5, 8)
    compiled = torch.compile(attn, backend='eager', fullgraph=True)
    with torch.autocast('cpu', dtype=torch.bfloat16):
        assert torch.equal(compiled(x), attn(x))
