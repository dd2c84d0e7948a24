"""The primitives against dense float64 maths, on generated inputs."""
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from pyg_stable.checks.layer.measure import deterministic
from torch_geometric import nn, utils

seeded = settings(derandomize=True, max_examples=40, deadline=None,
                  database=None)
DENSE = {
    'sum': torch.sum,
    'mean': torch.mean,
    'max': torch.amax,
    'min': torch.amin,
    'mul': torch.prod,
}


@st.composite
def groups(draw, values=st.integers(-3, 3)):  # noqa: B008
    """Small integers, so that ties and zeros are common."""
    size, channels = draw(st.integers(1, 5)), draw(st.sampled_from([1, 2, 17]))
    index = draw(st.lists(st.integers(0, size - 1), min_size=1, max_size=12))
    column = draw(st.lists(values, min_size=len(index), max_size=len(index)))
    x = torch.tensor(column).float().view(-1, 1) * torch.arange(
        1, channels + 1)
    return x.requires_grad_(), torch.tensor(index), size


def by_group(function, x, index, size, empty=0.0):
    return torch.stack([
        function(x.double()[index == i], 0) if
        (index == i).any() else x.new_full(x.shape[1:], empty).double()
        for i in range(size)
    ])


def assert_same(out, expected, *inputs):
    pull = torch.arange(out.numel()).cos().view(out.shape)
    results = [(value.float(), torch.autograd.grad(
        (value * pull).sum(), inputs)) for value in (out, expected)]
    torch.testing.assert_close(*results, atol=1e-4, rtol=1e-4)


@seeded
@given(groups(), st.sampled_from(sorted(DENSE)), st.booleans())
def test_scatter(inputs, reduce, flag):
    x, index, size = inputs
    with deterministic(flag):
        assert_same(
            utils.scatter(x, index, 0, size, reduce),
            by_group(DENSE[reduce], x, index, size, float(reduce == 'mul')), x)


@seeded
@given(groups(), st.sampled_from(['sum', 'mean', 'max', 'min']))
def test_segment(inputs, reduce):
    x, index, size = inputs
    index = index.sort().values
    ptr = utils.cumsum(index.bincount(minlength=size))
    assert_same(utils.segment(x, ptr, reduce),
                by_group(DENSE[reduce], x, index, size), x)


@seeded
@given(groups(), st.booleans())
def test_softmax(inputs, flag):
    x, index, size = inputs
    totals = by_group(torch.logsumexp, x, index, size)
    with deterministic(flag):
        assert_same(utils.softmax(x, index, num_nodes=size),
                    (x - totals[index]).exp(), x)


@seeded
@given(groups(st.integers(997, 1003)))
def test_variance(inputs):
    x, index, size = inputs
    out = nn.VarAggregation()(x, index, dim_size=size)
    expected = by_group(lambda x, dim: x.var(dim, correction=0), *inputs)
    torch.testing.assert_close(out, expected.float(), atol=1e-3, rtol=1e-4)


@seeded
@given(groups(), st.sampled_from(['sum', 'mean']), st.booleans())
def test_message_passing(inputs, reduce, flag):
    x, target, size = inputs
    source = (target + torch.arange(len(x))) % len(x)
    weight = torch.linspace(-1, 2, len(x), requires_grad=True)
    expected = by_group(DENSE[reduce], x[source] * weight.view(-1, 1), target,
                        size)
    with deterministic(flag):
        out = nn.SimpleConv(reduce)((x, None), torch.stack([source, target]),
                                    weight, (len(x), size))
        assert_same(out, expected, x, weight)


@seeded
@given(groups(st.sampled_from([-1e30, 0.0, 1e-3, 2e-3, 1.0, 1e9])),
       st.booleans())
def test_group_argsort(inputs, descending):
    x, index, size = inputs
    x, expected = x.detach()[:, 0], torch.empty_like(index)
    for i in range(size):
        order = x[index == i].argsort(descending=descending, stable=True)
        expected[index == i] = order.argsort()
    assert utils.group_argsort(x, index, descending=descending,
                               stable=True).equal(expected)


@seeded
@given(groups())
def test_to_dense_batch(inputs):
    x, index, size = inputs
    dense, mask = utils.to_dense_batch(x, index, batch_size=size)
    for i in range(size):
        assert dense[i][mask[i]].equal(x[index == i])
