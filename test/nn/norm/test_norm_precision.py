import pytest
import torch

from torch_geometric import nn


@pytest.mark.parametrize('make, scale', [
    (lambda: nn.LayerNorm(1), 1.0),
    (lambda: nn.GraphNorm(1), 1.0),
    (lambda: nn.InstanceNorm(1), 1.0),
    (lambda: nn.PairNorm(), 1.0),
    (lambda: nn.HeteroBatchNorm(1, 1), 1.0),
    (lambda: nn.GraphSizeNorm(), 300 / 70_000**0.5),
])
def test_a_large_graph_of_large_values_in_float16(make, scale):
    sign = torch.tensor([1.0, -1.0]).repeat(35_000).view(-1, 1)
    out = make().half()(300 * sign.half(), torch.zeros(70_000).long())
    torch.testing.assert_close(out, (scale * sign).half())


def test_hetero_batch_norm_has_the_gradient_of_batch_norm():
    x = torch.randn(6, 2, requires_grad=True)
    grads = [
        torch.autograd.grad(out.sin().sum(), x)[0] for out in [
            nn.HeteroBatchNorm(2, 1, eps=1e-12)(x, torch.zeros(6).long()),
            torch.nn.BatchNorm1d(2, eps=1e-12)(x),
        ]
    ]  # yapf: disable
    torch.testing.assert_close(*grads, atol=1e-4, rtol=1e-4)


def test_running_statistics_keep_no_graph():
    norm = nn.InstanceNorm(2, track_running_stats=True)
    norm(torch.randn(4, 2, requires_grad=True), torch.tensor([0, 0, 1, 1]))
    assert not norm.running_mean.requires_grad


def test_stored_statistics_in_float32_keep_the_result_wide():
    x, index = torch.ones(3, 2).half(), torch.tensor([0, 0, 1])
    for norm in [
            nn.InstanceNorm(2, track_running_stats=True),
            nn.HeteroBatchNorm(2, 2, affine=False)
    ]:
        assert norm.eval()(x, index).dtype == torch.float32
