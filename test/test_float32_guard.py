import pytest
import torch

from torch_geometric._precision.autocast import in_float32


@in_float32
def project(x, onto):
    square = onto @ onto.t()
    return x @ onto.t() / square, square.sum()


@pytest.mark.parametrize('autocast', [False, True])
def test_maths_runs_wide_and_only_a_loss_stays_so(autocast):
    x = torch.full((1, 2), 300.0,
                   dtype=torch.float if autocast else torch.half)
    with torch.autocast('cpu', torch.float16, enabled=autocast):
        out, loss = project(x, onto=x)
    assert out.dtype == torch.float16 and out.item() == 1
    assert loss.dtype == torch.float32 and loss.item() == 180_000


@pytest.mark.parametrize('device', ['cpu', 'meta'])
def test_float64_is_left_alone(device):
    x = torch.ones(1, 2, dtype=torch.float64, device=device)
    with torch.autocast('cpu', torch.bfloat16):
        assert project(x, x)[0].dtype == torch.float64
