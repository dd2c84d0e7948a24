import copy
import pickle

import pytest
import torch
import torch.nn.functional as F

from torch_geometric.corrections import set_corrected_results
from torch_geometric.nn import SimpleConv, to_hetero, to_hetero_with_bases

LINK = ('v', 'to', 'v')


class Net(torch.nn.Module):
    def __init__(self, always=False):
        super().__init__()
        self.conv, self.always = SimpleConv(), always

    def forward(self, x, edge_index):
        return F.dropout(self.conv(x, edge_index), 1.0, self.always
                         or self.training)


def passes(model):
    out = model({'v': torch.ones(1, 1)}, {LINK: torch.zeros(2, 1).long()})
    return bool(out['v'] != 0)


@pytest.mark.parametrize('training', [False, True])
@pytest.mark.parametrize('convert', [
    to_hetero,
    lambda *args: to_hetero_with_bases(*args, 1, {'x': 1}),
])
def test_dropout_follows_the_mode(convert, training):
    net = Net().train(training)
    model = convert(net, (['v'], [LINK]))
    assert net.training is training and model.training is training
    assert passes(model) is not training
    assert passes(model.eval()) and not passes(model.train())


def test_dropout_that_is_always_on_stays_on():
    with pytest.warns(UserWarning, match='baked in'):
        model = to_hetero(Net(always=True), (['v'], [LINK]))
    assert not passes(model.eval())


class Sampling(Net):
    def forward(self, x, edge_index):
        return F.dropout(self.conv(x, edge_index), 1.0, self.training
                         or self.always)


class Switchable(Net):
    def forward(self, x, edge_index):
        return F.dropout(self.conv(x, edge_index), 1.0, self.training
                         and self.always)


@pytest.mark.parametrize('cls, always, traced_in, in_train, in_eval', [
    (Sampling, True, True, False, False),
    (Sampling, False, True, False, True),
    (Switchable, False, False, True, True),
    (Switchable, True, False, False, True),
])
def test_a_condition_on_the_mode_is_kept(cls, always, traced_in, in_train,
                                         in_eval):
    model = to_hetero(cls(always).train(traced_in), (['v'], [LINK]))
    assert passes(model.train()) is in_train
    assert passes(model.eval()) is in_eval


def reloaded(model):
    return pickle.loads(pickle.dumps(model))


@pytest.mark.parametrize('restore', [
    lambda model: model,
    copy.deepcopy,
    reloaded,
    lambda model: reloaded(copy.deepcopy(reloaded(model))),
])
def test_it_is_the_mode_of_the_model_and_not_of_its_children(restore):
    model = restore(to_hetero(Net(), (['v'], [LINK])))
    assert model.training is True
    assert [name for name, _ in model.named_children()] == ['conv']
    for child in model.children():
        child.eval()
    assert not passes(model)
    assert passes(model.eval())


def test_the_mode_stock_undoes_it():
    with set_corrected_results('stock'), pytest.warns(match='baked in'):
        model = to_hetero(Net(), (['v'], [LINK]))
    assert not passes(model.eval())


class Branching(torch.nn.Module):
    def __init__(self, name):
        super().__init__()
        self.conv, self.name = SimpleConv(), name
        self.norm = torch.nn.BatchNorm1d(1)

    def forward(self, x, edge_index):
        x = self.conv(x, edge_index)
        if self.name == 'is':
            return 10 * x if self.training is True else x
        if self.name == 'arithmetic':
            return x * (1 + 9 * self.training)
        if self.name == 'constant':
            return x * torch.tensor(10.0) if self.training else x
        if self.name == 'child':
            return 10 * x if self.conv.training else x
        if self.name == 'module':
            return 10 * x + 0 * self.norm(x) if self.training else x
        if self.name == 'pair':
            return (10 * x, x) if self.training else x
        return x if not self.training or x.sum() > 0 else -x


def run(model):
    edges = {LINK: torch.tensor([[0, 1], [0, 1]])}
    out = model({'v': torch.ones(2, 1)}, edges)
    return float((out[0] if isinstance(out, tuple) else out)['v'][0].detach())


@pytest.mark.parametrize('training', [False, True])
@pytest.mark.parametrize('restore', [copy.deepcopy, reloaded])
@pytest.mark.parametrize('name',
                         ['is', 'arithmetic', 'child', 'module', 'pair'])
def test_any_branch_follows_the_mode(name, restore, training):
    model = to_hetero(Branching(name).train(training), (['v'], [LINK]))
    for model in (model, restore(model)):  # noqa: B020
        assert (run(model.train()), run(model.eval())) == (10, 1)
    if name == 'module':  # Only one side has run, once for each training call.
        assert model.norm['v'].num_batches_tracked == 1


@pytest.mark.parametrize('restore', [copy.deepcopy, reloaded])
@pytest.mark.parametrize('name', ['by value', 'constant'])
def test_a_mode_that_cannot_be_traced_raises_when_it_runs(name, restore):
    model = to_hetero(Branching(name).eval(), (['v'], [LINK]))
    model = restore(restore(model).train())
    assert run(model.eval()) == 1
    with pytest.raises(RuntimeError, match='cannot run in training mode'):
        run(model.train())
