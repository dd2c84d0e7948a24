import pickle
from collections import OrderedDict
from functools import partial

import pytest
import torch
import torch.nn.functional as F

from torch_geometric.nn import (
    GraphSAGE,
    SumAggregation,
    to_hetero,
    to_hetero_with_bases,
)

LINKS = [('v', 'to', 'v'), ('v', 'from', 'v')]
EDGES = dict.fromkeys(LINKS, torch.tensor([[0], [1]]))
X = {'v': torch.tensor([[-1.], [2.]])}


class InPlace(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.steps = torch.nn.Sequential(OrderedDict(act=torch.nn.ReLU(True)))

    def forward(self, x):
        a, b, c = x + 0, x + 0, x + 0
        a.mul_(3)
        F.relu(b, inplace=True)
        self.steps(c)
        return a + b + c


class Readout(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.pool = SumAggregation()

    def forward(self, x, batch):
        return self.pool(x, batch) + 1


@pytest.mark.parametrize(
    'convert',
    [to_hetero, partial(to_hetero_with_bases, num_bases=2)])
def test_statements_and_pickles(convert):
    out = convert(InPlace(), (['v'], LINKS))(X)
    assert out['v'].tolist() == [[-3.], [10.]]

    model = convert(GraphSAGE(1, 2, 1), (['v'], LINKS))
    loaded = pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(model))))
    assert loaded(X, EDGES)['v'].equal(model(X, EDGES)['v'])


def test_a_pickle_with_pooling():
    model = pickle.loads(pickle.dumps(to_hetero(Readout(), (['v'], LINKS))))
    assert model(X, {'v': torch.tensor([0, 0])}).tolist() == [[2.]]
