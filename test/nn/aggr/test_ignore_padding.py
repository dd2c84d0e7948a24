import copy
from functools import partial

import pytest
import torch

from torch_geometric import nn
from torch_geometric.corrections import set_corrected_results
from torch_geometric.testing import withDevice
from torch_geometric.testing.recorder import OperationRecorder

C = 4
AGGRS = {
    'lstm':
    partial(nn.LSTMAggregation, C, 3),
    'two_way':
    partial(nn.LSTMAggregation, C, 3, num_layers=2, bidirectional=True),
    'gru':
    partial(nn.GRUAggregation, C, 3),
    'lcm':
    partial(nn.LCMAggregation, C, 3),
    'patch':
    partial(nn.PatchTransformerAggregation, C, 3, 2, 8,
            aggr=['sum', 'mean', 'min', 'max', 'var', 'std']),
}
SIZES = [3, 0, 40, 4, 7, 12]


def build(name, mode=None):
    with set_corrected_results(mode):
        return AGGRS[name]()


def shuffled_sets(sizes=SIZES):
    torch.manual_seed(0)
    index = torch.repeat_interleave(torch.tensor(sizes))
    return torch.randn(len(index), C), index[torch.randperm(len(index))]


@withDevice
@pytest.mark.parametrize('name', AGGRS)
def test_each_set_gets_what_stock_gives_it_alone(monkeypatch, device, name):
    monkeypatch.setattr(torch.backends.cudnn, 'allow_tf32', False)
    x, index = (tensor.to(device) for tensor in shuffled_sets())
    stock = build(name, 'stock').to(device)
    aggr = build(name, True).to(device)
    aggr.load_state_dict(stock.state_dict())

    x.requires_grad_()
    expected = torch.cat([
        stock(x[index == i]) if name != 'patch' else stock(
            x[index == i], index[index == i] * 0)
        for i, size in enumerate(SIZES) if size > 0
    ])
    out = aggr(x, index)
    assert (out[1] == 0).all()
    torch.testing.assert_close(out[[0, 2, 3, 4, 5]], expected)
    torch.testing.assert_close(torch.autograd.grad(out.sin().sum(), x),
                               torch.autograd.grad(expected.sin().sum(), x))
    assert not torch.allclose(stock(x, index)[0], expected[0], atol=1e-3)

    with torch.autograd.forward_ad.dual_level():  # One dense batch.
        torch.testing.assert_close(aggr(x, index), out)


@pytest.mark.parametrize('name', AGGRS)
@pytest.mark.parametrize('sizes', [[0, 0], [1, 1], [2, 0, 1]])
def test_tiny_sets_are_finite(name, sizes):
    x, index = shuffled_sets(sizes)
    aggr = build(name)
    out = aggr(x.requires_grad_(), index, dim_size=len(sizes))
    out.sum().backward()
    assert out.size(0) == len(sizes)
    assert out.isfinite().all() and x.grad.isfinite().all()


@pytest.mark.parametrize('name', ['lstm', 'gru', 'lcm', 'patch'])
def test_memory_follows_the_real_sizes(name):
    x, index = shuffled_sets([400] + [1] * 400)
    with OperationRecorder() as recorder:
        build(name)(x, index)
    assert all(shape.numel() < 401 * 400 * C for op in recorder.operations
               for dtype, shape in op.outputs if dtype.is_floating_point)


@pytest.mark.parametrize('name', AGGRS)
def test_weights_keep_the_formula_that_they_were_trained_with(name):
    old, new, sets = build(name, 'stock'), build(name), shuffled_sets()
    loaded = copy.deepcopy(new)
    with pytest.warns(UserWarning, match='pads each set'):
        loaded.load_state_dict(old.state_dict())
    assert loaded(*sets).equal(old(*sets))
    loaded.load_state_dict(new.state_dict())
    assert loaded(*sets).equal(new(*sets))


@pytest.mark.skipif(not hasattr(torch.jit, 'script'),
                    reason='needs TorchScript')
@pytest.mark.parametrize('name', ['lstm', 'two_way', 'gru'])
@pytest.mark.parametrize('mode', [None, 'stock'])
def test_scripting_keeps_the_formula_and_the_keys(name, mode):
    aggr, sets = build(name, mode), shuffled_sets()
    keys, scripted = set(aggr.state_dict()), torch.jit.script(aggr)
    torch.testing.assert_close(scripted(*sets), aggr(*sets))
    assert set(scripted.state_dict()) == set(aggr.state_dict()) == keys
    aggr.load_state_dict(scripted.state_dict())
    torch.testing.assert_close(scripted(*sets), aggr(*sets))


def test_sets_smaller_than_a_patch_fill_one():
    aggr = nn.PatchTransformerAggregation(C, 3, 8, 8)
    assert aggr(*shuffled_sets([2, 2])).isfinite().all()
