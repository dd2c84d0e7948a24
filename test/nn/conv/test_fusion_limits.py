"""What the dispatcher must leave to the plain path."""
import pytest
import torch

from torch_geometric import _ops, backend, nn

X, EDGES = torch.ones(3, 16), torch.tensor([[0, 1, 1, 2], [1, 0, 2, 1]])
DEGREES = torch.tensor([[1.0], [2], [1]]).expand(3, 16)


@pytest.fixture(autouse=True)
def fuse(monkeypatch):
    torch.manual_seed(0)
    monkeypatch.setattr(backend, 'use_fused_message_passing', True)


def is_fused(conv, *args):
    notes = []
    with _ops.listen(notes.append):
        conv(*args)
    return any(note.taken == 'fused' for note in notes)


@pytest.mark.parametrize('method, name', [('message', 'x_j'),
                                          ('aggregate', 'index')])
def test_a_hook_before_a_step_runs(method, name):
    conv, seen = nn.SimpleConv(), []
    getattr(conv, f'register_{method}_forward_pre_hook')(
        lambda _, args: seen.append(len(args[0][name])))
    assert conv(X, EDGES).equal(DEGREES) and seen == [4]


@pytest.mark.parametrize('kind', ['forward', 'forward_pre'])
def test_a_hook_on_the_attention_weights_runs(kind):
    conv, seen = nn.GATConv(16, 16), []
    getattr(conv,
            f'register_edge_update_{kind}_hook')(lambda *_: seen.append(kind))
    conv(X, EDGES)
    assert seen == [kind]


@pytest.mark.parametrize('name', ['_index_select', '_index_select_safe'])
def test_an_own_gather_runs(name):
    cls = type('Doubled', (nn.SimpleConv, ), {
        name: lambda self, src, index: 2 * src[index]
    })
    assert cls()(X, EDGES).equal(2 * DEGREES)


def test_decomposed_layers_are_kept():
    assert is_fused(nn.LGConv(), X, EDGES)
    assert not is_fused(nn.LGConv(decomposed_layers=2), X, EDGES)


def test_a_size_that_does_not_fit_is_refused():
    with pytest.raises(ValueError, match='size 3 .* expected size 5'):
        nn.SimpleConv()(X, EDGES, size=(5, 3))


def test_update_gets_the_special_arguments_of_the_plain_path():
    class Conv(nn.MessagePassing):
        def update(self, inputs, dim_size):
            return inputs * dim_size

    out = nn.MessagePassing.propagate(Conv(), EDGES, x=X, dim_size=99)
    assert out.equal(3 * DEGREES)


@pytest.mark.parametrize('sizes, fuses', [((3, 13), True), ((3, 14), False),
                                          ((14, 3), False)])
def test_both_sides_of_a_graph_count_as_its_nodes(monkeypatch, sizes, fuses):
    monkeypatch.setattr(backend, 'use_fused_message_passing', None)
    monkeypatch.setattr(backend, 'kernels', 'reference')
    monkeypatch.setattr(
        'torch_geometric._ops.dispatch.heuristics.MIN_ELEMENTS', 0)
    pair = tuple(torch.ones(size, 16) for size in sizes)
    assert is_fused(nn.SimpleConv(), pair, EDGES) == fuses


def test_a_negative_slope_has_the_plain_gradient(monkeypatch):
    conv = nn.GATConv(16, 16, negative_slope=-0.5).double()
    x = torch.randn(3, 16, dtype=torch.double, requires_grad=True)
    fused = torch.autograd.grad(conv(x, EDGES).sin().sum(), x)
    monkeypatch.setattr(backend, 'use_fused_message_passing', False)
    torch.testing.assert_close(
        fused, torch.autograd.grad(conv(x, EDGES).sin().sum(), x))
