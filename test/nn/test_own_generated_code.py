import random

import pytest
import torch

from torch_geometric.nn import (
    MessagePassing,
    Sequential,
    SimpleConv,
    to_hetero,
)

X, EDGES = torch.ones(2, 1), torch.tensor([[0, 1], [1, 0]])


class Doubling(torch.nn.Module):
    def forward(self, x):
        return 2 * x


class Child(Sequential):
    pass


class Negating(Sequential):
    def forward(self, x):
        return -super().forward(x)


class Grandchild(Negating):
    pass


def of_depths(cls):
    models = []
    for depth in (1, 2, 3):
        random.seed(0)
        models.append(cls('x', [(Doubling(), 'x -> x')] * depth))
    return models


@pytest.mark.parametrize('cls, sign', [(Sequential, 1), (Child, 1),
                                       (Negating, -1), (Grandchild, -1)])
def test_each_model_runs_its_own_layers(cls, sign):
    assert [sign * model(X)[0] for model in of_depths(cls)] == [2, 4, 8]


def test_tracing_an_earlier_model():
    traced = [torch.fx.symbolic_trace(m) for m in of_depths(Sequential)]
    assert [model(X)[0] for model in traced] == [2, 4, 8]

    link = ('v', 'to', 'v')
    first = Sequential('x, edge_index', [(SimpleConv(), 'x, edge_index -> x'),
                                         Doubling()])
    of_depths(Sequential)
    hetero = to_hetero(first, (['v'], [link]))
    assert hetero({'v': X}, {link: EDGES})['v'][0] == 2


@pytest.mark.parametrize('cls', [Sequential, Child])
@pytest.mark.parametrize('later', ['y, x', 'x', 'a, b, c'])
def test_a_trace_has_the_inputs_of_its_own_model(cls, later):
    model = cls('x, y', [(torch.sub, 'x, y -> x')])
    Sequential(later, [(Doubling(), f'{later[0]} -> out')])
    traced = torch.fx.symbolic_trace(model)
    assert traced(5 * X, X)[0] == traced(y=X, x=5 * X)[0] == 4


def test_a_trace_fixes_the_input_that_was_named():
    model = Sequential('x, y', [(torch.sub, 'x, y -> x')])
    Sequential('y, x', [(Doubling(), 'x -> x')])
    traced = torch.fx.symbolic_trace(model, concrete_args={'y': 1})
    assert traced(5 * X, 1)[0] == 4


def test_a_layer_that_is_defined_again():
    class Conv(MessagePassing):
        def forward(self, x, edge_index):
            return self.propagate(edge_index, x=x)

        def message(self, x_j):
            return x_j

    assert Conv()(X, EDGES)[0] == 1

    class Conv(MessagePassing):  # noqa: F811
        def forward(self, x, edge_index):
            return self.propagate(edge_index, x=x)

        def message(self, x_j, x_i=0):
            return x_j + x_i

    assert Conv()(X, EDGES)[0] == 2
