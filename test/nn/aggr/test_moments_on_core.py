"""Large inputs, whose moments the native core takes, against a loop."""
import pytest
import torch

from torch_geometric import _ops, nn

ROWS, GROUPS, WIDTH = 2100, 5, 64

pytestmark = pytest.mark.skipif('native' not in _ops.installed_backends(),
                                reason='needs the native core')


def check(module, formula, **options):
    x = (torch.randn(ROWS, WIDTH).double() + 1000).requires_grad_()
    index, notes = torch.randint(GROUPS, (ROWS, )), []
    with _ops.listen(notes.append):
        found = module(x, index, **options)
    assert notes[0].taken == 'native'

    def derivatives(out):
        loss = out.sin().sum()
        first, = torch.autograd.grad(loss, x, retain_graph=True)
        followed, = torch.autograd.grad(loss, x, create_graph=True)
        return out, first, torch.autograd.grad(followed.square().sum(), x)

    mean = torch.stack([x[index == i].mean(0) for i in range(GROUPS)])
    var = torch.stack([x[index == i].var(0, False) for i in range(GROUPS)])
    torch.testing.assert_close(derivatives(found),
                               derivatives(formula(x, index, mean, var)))


def test_variance_with_an_empty_group():
    check(nn.VarAggregation(),
          lambda x, index, mean, var: torch.cat([var, 0 * var[:1]]),
          dim_size=GROUPS + 1)


def test_hetero_batch_norm():
    norm = nn.HeteroBatchNorm(WIDTH, GROUPS).double()
    weight, bias = (p.detach().normal_() for p in norm.parameters())
    check(
        norm, lambda x, i, mean, var:
        (x - mean[i]) / var[i].sqrt() * weight[i] + bias[i])


def test_an_own_reduction_still_runs():
    class Doubled(nn.VarAggregation):
        def reduce(self, *args, **kwargs):
            return 2 * super().reduce(*args, **kwargs)

    out = Doubled()(torch.ones(ROWS, WIDTH), torch.arange(ROWS) % GROUPS)
    assert out.eq(2).all()  # The mean is 2, and each square 1.


def test_the_input_may_be_edited_before_backward():
    norm, leaf = nn.HeteroBatchNorm(WIDTH, GROUPS), torch.randn(ROWS, WIDTH)
    types, leaf = torch.randint(GROUPS, (ROWS, )), leaf.requires_grad_()
    x = leaf.clone()
    x += norm(x, types)
    torch.testing.assert_close(
        torch.autograd.grad(x.sin().sum(), leaf),
        torch.autograd.grad((leaf + norm(leaf, types)).sin().sum(), leaf))
