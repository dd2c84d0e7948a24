"""The moments and extremes that the native core takes, against a loop."""
import pytest
import torch

from torch_geometric import _ops, backend, nn, utils
from torch_geometric._ops.segment.statistics import group_extremes
from torch_geometric.nn import resolver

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


@pytest.mark.parametrize('kernels', ['native', 'reference'])
def test_the_operations_have_exact_derivatives(kernels, monkeypatch):
    monkeypatch.setattr(backend, 'kernels', kernels)
    index = torch.tensor([2, 0, 2, 2, 0, 3], dtype=torch.int32)
    x, *tables = (torch.randn(rows, 3).double().requires_grad_()
                  for rows in (6, 4, 4, 4))
    for function, given in [
        (lambda x: _ops.group_moments(x, index, 4), [x]),
        (lambda x: group_extremes(x, index, 4, False), [x]),
        (lambda x, *t: _ops.normalize_rows(x, index, *t), [x, *tables]),
    ]:
        assert torch.autograd.gradcheck(function, given)
        assert torch.autograd.gradgradcheck(function, given)


def test_the_weights_of_hetero_batch_norm_in_eval_mode():
    norm = nn.HeteroBatchNorm(WIDTH, GROUPS).double()
    x, types = torch.randn(ROWS, WIDTH).double(), torch.arange(ROWS) % GROUPS
    norm(3 * x + 1, types)
    found = norm.eval()(x, types)
    wanted = ((x - norm.running_mean[types]) / norm.running_var[types].sqrt() *
              norm.weight[types] + norm.bias[types])
    torch.testing.assert_close(*[
        [out, *torch.autograd.grad(out.sin().sum(), [*norm.parameters()])]
        for out in (found, wanted)
    ])  # yapf: disable


@pytest.mark.parametrize('reduce', ['amax', 'amin'])
def test_extremes_with_ties_infinities_and_an_empty_group(reduce):
    x = torch.randint(-9, 9, (ROWS, 11)).float()
    index = torch.arange(ROWS) % GROUPS
    x[:, 0], x[:, 9], x[5, 1] = -torch.inf, torch.inf, torch.inf
    x.requires_grad_()
    found = utils.scatter(x, index, 0, GROUPS + 1, reduce)
    assert type(found.grad_fn).__name__ == '_ExtremesBackward'
    wanted = torch.stack(
        [getattr(x[index == i], reduce)(0)
         for i in range(GROUPS)] + [torch.zeros(11)])
    grad = torch.randn_like(wanted)
    torch.testing.assert_close(*[(out, torch.autograd.grad(out, x, grad))
                                 for out in (found, wanted)])


@pytest.mark.parametrize('row', [0, 10, ROWS - GROUPS])
@pytest.mark.parametrize('aggr', ['max', 'min', 'var'])
def test_a_nan_reaches_its_group_alone(aggr, row):
    x = torch.randn(ROWS, 11)
    x[row, [2, 10]] = torch.nan
    out = resolver.aggregation_resolver(aggr)(x.requires_grad_(),
                                              torch.arange(ROWS) % GROUPS)
    assert out.isnan().nonzero().tolist() == [[0, 2], [0, 10]]


@pytest.mark.parametrize('group', [-1, GROUPS])
@pytest.mark.parametrize('aggr', ['max', 'var'])
def test_a_group_out_of_range_is_named(aggr, group):
    index = torch.arange(ROWS) % GROUPS
    index[7] = group
    with pytest.raises((RuntimeError, ValueError), match=str(group)):
        resolver.aggregation_resolver(aggr)(torch.ones(ROWS, WIDTH,
                                                       requires_grad=True),
                                            index, dim_size=GROUPS)


def test_threads_change_no_bit():
    x, types = torch.randn(9000, WIDTH), torch.randint(GROUPS, (9000, ))
    grad, results = torch.randn_like(x.requires_grad_()), []
    for threads in (1, 3):
        torch.set_num_threads(threads)
        out = nn.HeteroBatchNorm(WIDTH, GROUPS)(x, types)
        out = out + nn.MaxAggregation()(x, types)[0].detach()
        results.append([out, *torch.autograd.grad(out, x, grad)])
    assert all(map(torch.equal, *results))
