import pytest
import torch

from torch_geometric import _precision as numerics


@pytest.mark.parametrize('dtype, wide', [
    (torch.float16, torch.float32),
    (torch.bfloat16, torch.float32),
    (torch.float64, torch.float64),
    (torch.int64, torch.int64),
])
def test_only_half_precision_is_widened(dtype, wide):
    x = torch.ones(2, dtype=dtype)
    assert numerics.widen(x).dtype == wide
    assert numerics.narrow(numerics.widen(x), x).dtype == dtype


@pytest.mark.parametrize('other, common', [
    (torch.int64, torch.float32),
    (torch.bfloat16, torch.float32),
    (torch.float64, torch.float64),
])
def test_tensors_are_widened_to_one_type(other, common):
    pair = [torch.ones(1).half(), torch.ones(1, dtype=other)]
    assert [x.dtype for x in numerics.widen_together(pair)] == [common] * 2


def test_zero_by_zero_is_zero_with_a_finite_gradient():
    x = torch.tensor([0.0, 2.0], requires_grad=True)
    out = numerics.divide(x.square(), x)
    assert out.tolist() == [0, 2]
    assert torch.autograd.grad(out.sum(), x)[0].tolist() == [0, 1]
