import pytest
import torch

from torch_geometric.nn import MultiAggregation, StdAggregation, VarAggregation


@pytest.mark.parametrize('values', [
    torch.tensor([1000.1, 1000.2, 1000.3]),
    torch.tensor([280.0, 300, 330]).half(),
])
def test_values_far_from_zero(values):
    x, var = values.view(-1, 1), values.double().var(correction=0)
    expected = torch.stack([var, var.sqrt()]).to(x.dtype).view(1, 2)
    for out in [
            MultiAggregation(['var', 'std'])(x),
            torch.cat([VarAggregation()(x), StdAggregation()(x)], dim=1),
    ]:  # yapf: disable
        torch.testing.assert_close(out, expected)


def test_semi_grad_follows_the_mean_alone():
    x = torch.tensor([[1001.0], [1003.0]], requires_grad=True)
    out = VarAggregation(semi_grad=True)(x, ptr=torch.tensor([0, 2]))
    out.backward()
    assert out.item() == 1 and x.grad.tolist() == [[-1002], [-1002]]


def test_rows_outside_the_pointer_are_left_out():
    x = torch.tensor([[50.0], [1], [3], [2], [8], [100]], requires_grad=True)
    out = VarAggregation()(x, ptr=torch.tensor([1, 3, 3, 5]))
    assert out.view(-1).tolist() == [1, 0, 9]
