import pytest
import torch
import torch.nn.functional as F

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
