import pytest
import torch

from torch_geometric.nn import (
    SimpleConv,
    SumAggregation,
    to_hetero,
    to_hetero_with_bases,
)

pytestmark = pytest.mark.filterwarnings('ignore:The type')

LOOP = torch.tensor([[0], [0]])
NAMES = [('cell', 'cell1'), ('a', 'a_1'), ('a b', 'a_b'), ('a.b', 'a/b'),
         ('用户', '商品'), ('type', 'class'), ('v_01', 'v_1'),
         ('a', 'a"if(print(42))else"b')]


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.conv, self.act = SimpleConv(), torch.nn.ReLU()

    def forward(self, x, edge_index):
        return self.act(self.conv(x, edge_index))


class Readout(Model):
    def __init__(self):
        super().__init__()
        self.pool = SumAggregation()

    def forward(self, x, edge_index, batch):
        h = super().forward(x, edge_index)
        first, second = self.pool(x, batch), self.pool(h, batch)
        return first, self.act(second), h - first


def graph(a, b):
    links = [(b, a, a), (a, a, a), (a, b, a), (a, b, b)]
    x = {a: torch.tensor([[1.]]), b: torch.tensor([[10.]])}
    return x, dict.fromkeys(links, LOOP)


@pytest.mark.parametrize('a, b', NAMES)
@pytest.mark.parametrize('aggr, expected', [('sum', 12), ('mean', 4)])
def test_any_names(a, b, aggr, expected, capsys):
    x, edges = graph(a, b)
    out = to_hetero(Model(), (list(x), list(edges)), aggr)(x, edges)
    assert (out[a].item(), out[b].item()) == (expected, 1)
    assert not capsys.readouterr().out


@pytest.mark.parametrize('a, b', NAMES)
def test_each_type_is_aligned_by_its_own_weights(a, b):
    x, edges = graph(a, b)
    model = to_hetero_with_bases(Model(), (list(x), list(edges)), 2, {'x': 1})
    model(x, edges)
    assert len(model.align_lin__x.lins) == 2


def test_pooling_twice():
    x, edges = graph('a', 'b')
    model = to_hetero(Readout(), (list(x), list(edges)))
    first, second, h = model(x, edges, dict.fromkeys(x, LOOP[0]))
    assert (first.item(), second.item(), h['b'].item()) == (11, 13, -10)
