import types

import pytest
import torch
import torch.nn.functional as F

from torch_geometric import _ops, backend, nn
from torch_geometric.nn import MessagePassing

NODES, EDGES, WIDTH = 9, 40, 4


def concatenated(self, x_i, x_j, e):
    return self.three(torch.cat([x_i, x_j, e], dim=-1))


def difference(self, x_i, x_j, e):
    h = torch.cat((x_i, x_j - x_i), 1)
    return e + self.three(torch.cat([h, -e], 1))


def difference_alone(self, x_i, x_j, e):
    return self.three(torch.cat([x_i - x_j, e, e], 1))


def sums(self, x_i, x_j, e):
    if self.scale is None:
        return x_i + x_j
    return self.one(x_i + x_j) * self.one(e - x_j)


def one_end_is_read(self, x_i, x_j, e):
    return self.three(torch.cat([x_i, x_j, e], dim=-1)) * x_j


def kept(self, x_i, x_j, e):
    self.last = torch.cat([x_i, x_j, e], dim=-1)
    return self.three(self.last)


def after_a_relu(self, x_i, x_j, e):
    return self.late(torch.cat([x_i, x_j, e], dim=-1))


def by_rows(self, x_i, x_j, e):
    return self.one(torch.cat([x_i, x_j], dim=0))[:EDGES]


def rectified(self, x_j, e, w):
    return w.view(-1, 1) * F.relu(x_j + e)


def optional(self, x_j, e, w):
    out = x_j if e is None else e + x_j
    return out.relu() if w is None else out.relu() * w.unsqueeze(-1)


def shifted(self, x_j, e):
    return x_j + e


class Base(MessagePassing):
    def __init__(self, aggr):
        super().__init__(aggr)
        self.one, self.scale = nn.Linear(WIDTH, WIDTH), 1
        self.three = torch.nn.Sequential(torch.nn.Linear(3 * WIDTH, WIDTH),
                                         torch.nn.Tanh())
        self.late = torch.nn.Sequential(torch.nn.ReLU(), *self.three)

    def forward(self, x, edge_index, e, w):
        return self.propagate(edge_index, x=x, e=e, w=w)


class Updating(Base):
    def edge_update(self, x_i, x_j, e):
        return self.three(torch.cat([x_i, x_j, e], dim=-1))

    def forward(self, x, edge_index, e, w):
        return self.edge_updater(edge_index, x=x, e=e)


def compare(layer, inputs, call):
    """Returns the path, after two orders of derivatives are compared."""
    found, notes = [], []
    leaves = [*inputs, *layer.parameters()]
    for switch in (False, True):
        backend.use_fused_message_passing = switch
        try:
            with _ops.listen(notes.append):
                out = call(*inputs)
            loss = out.sin().sum()
            first = torch.autograd.grad(loss, leaves, create_graph=True,
                                        materialize_grads=True)
            second = torch.autograd.grad(sum(g.square().sum() for g in first),
                                         leaves, materialize_grads=True)
        finally:
            backend.use_fused_message_passing = None
        found.append((out, first, second))
    torch.testing.assert_close(*found)
    return [n.taken for n in notes if n.step in ('message', 'edge_update')][-1]


def run(layer, low=0.1):
    edge_index = torch.randint(NODES, (2, EDGES))
    inputs = [
        torch.randn(NODES, WIDTH),
        torch.randn(EDGES, WIDTH),
        torch.rand(EDGES) + low
    ]
    return compare(layer.double(),
                   [x.double().requires_grad_() for x in inputs],
                   lambda x, e, w: layer(x, edge_index, e, w))


def make(message, aggr='sum'):
    message = types.FunctionType(message.__code__, globals())
    message.__name__ = 'message'  # The layer finds it by this.
    return type('Own', (Base, ), dict(message=message))(aggr)


@pytest.mark.parametrize('aggr', ['sum', 'max'])
@pytest.mark.parametrize(
    'message',
    [concatenated, difference, difference_alone, sums, one_end_is_read])
def test_a_linear_layer_multiplies_at_the_nodes(message, aggr):
    assert run(make(message, aggr)) == 'linear at the nodes'


def test_so_does_that_of_an_edge_update():
    assert run(Updating('sum')) == 'linear at the nodes'


@pytest.mark.parametrize('message', [kept, after_a_relu, by_rows])
def test_any_other_use_gets_the_rows(message):
    assert run(make(message)) == 'plain'


def test_a_hook_gets_the_rows():
    layer = make(concatenated)
    layer.three[0].register_forward_pre_hook(lambda _, x: (x[0].abs(), ))
    assert run(layer) == 'plain'


def test_a_difference_far_from_the_origin_keeps_its_digits():
    layer, x = make(difference_alone), torch.randn(NODES, WIDTH) + 1e6
    inputs = x, torch.randint(NODES, (2, EDGES)), torch.randn(EDGES, WIDTH)
    backend.use_fused_message_passing = True
    try:
        found = layer(*inputs, None)
    finally:
        backend.use_fused_message_passing = None
    wanted = layer.double()(x.double(), inputs[1], inputs[2].double(), None)
    torch.testing.assert_close(found, wanted.float(), atol=1e-5, rtol=1e-5)


@pytest.mark.parametrize('message', [rectified, optional, shifted])
@pytest.mark.parametrize('aggr', ['sum', 'mean'])
def test_edge_features_that_are_added(message, aggr):
    if not _ops.has_kernel('reduce_messages', torch.ones(1)):
        pytest.skip('needs the native core')
    assert run(make(message, aggr)) == 'fused, recognized'
    # Some weights are now negative, which only the unsorted sum takes.
    is_plain = message is not shifted and aggr != 'sum'
    assert (run(make(message, aggr), low=-0.5) == 'plain') == is_plain


@pytest.mark.parametrize('options', [
    dict(towers=2, edge_dim=WIDTH, train_norm=True),
    dict(towers=2, divide_input=True, post_layers=2),
])
def test_pna_scales_after_its_product(options):
    layer = nn.PNAConv(WIDTH, 6,
                       ['mean', 'max', 'var'], ['identity', 'attenuation'],
                       torch.ones(4), **options).double()
    edge_index = torch.randint(NODES - 1, (2, EDGES))
    inputs = [torch.randn(NODES, WIDTH), torch.randn(EDGES, WIDTH)]
    inputs = inputs[:1 + ('edge_dim' in options)]
    compare(layer, [x.double().requires_grad_() for x in inputs],
            lambda x, *e: layer(x, edge_index, *e))


@pytest.mark.parametrize('aggr', ['sum', 'mean', 'max'])
def test_many_rows_are_moved_by_the_core(aggr):
    layer = nn.EdgeConv(torch.nn.Tanh(), aggr)
    edge_index = torch.randint(50, (2, 9000)).unique(dim=1).repeat(1, 4)
    x = torch.randn(52, 32).double().requires_grad_()
    compare(layer, [x], lambda x: layer(x, edge_index))
