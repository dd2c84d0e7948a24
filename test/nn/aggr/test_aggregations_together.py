import pytest
import torch

from torch_geometric import _ops
from torch_geometric.nn import MultiAggregation
from torch_geometric.testing.recorder import OperationRecorder

FORMULAS = {
    'sum': lambda x: x.sum(0),
    'mean': lambda x: x.mean(0),
    'max': lambda x: x.amax(0),
    'min': lambda x: x.amin(0),
    'var': lambda x: x.var(0, correction=0),
    'std': lambda x: x.std(0, correction=0),
}


@pytest.mark.parametrize('shape', [(3000, 48), (3000, 8, 6)])
def test_one_pass_gives_them_all(shape):
    torch.manual_seed(0)
    x = torch.randint(9, shape).double().requires_grad_()  # With ties.
    index = torch.randint(20, (3000, ))
    with OperationRecorder() as recorder:
        out = MultiAggregation(list(FORMULAS))(x, index, dim_size=21, dim=0)
    assert len(recorder.named('reduce_messages')) == _ops.has_kernel(
        'reduce_messages', x)

    expected = torch.stack([
        torch.cat([formula(x[index == i])
                   for formula in FORMULAS.values()], dim=-1)
        for i in range(20)
    ])
    torch.testing.assert_close(out[:20], expected)
    assert not out[20].any()
    torch.testing.assert_close(torch.autograd.grad(out.sin().sum(), x),
                               torch.autograd.grad(expected.sin().sum(), x))


def test_a_hook_on_one_of_them_runs():
    aggr, seen = MultiAggregation(['max', 'softmax']), []
    aggr.aggrs[1].register_forward_hook(lambda *_: seen.append(1))
    aggr(torch.ones(3000, 48), torch.zeros(3000).long())
    assert seen == [1]
