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
