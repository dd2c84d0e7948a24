import functools
import importlib
import inspect
import pickle
import sys
import textwrap
import types

import pytest
import torch
import torch.nn.functional as F

import torch_geometric
from torch_geometric import nn

N, E, H, C = 13, 47, 3, 6


@pytest.fixture(autouse=True)
def fuse(monkeypatch):
    def switch(value):
        monkeypatch.setattr(torch_geometric.backend,
                            'use_fused_message_passing', value, raising=False)

    torch.manual_seed(0)
    switch(True)
    return switch


class Base(nn.MessagePassing):
    def __init__(self, **options):
        super().__init__(**options)
        self.heads = H

    def forward(self, x, edge_index, w):
        return self.propagate(edge_index, x=x, w=w, other=x)


def function(body, arguments='self, x_j, w', **scope):
    # It has no source, as in a notebook.
    scope = {'torch': torch, 'F': F, **scope}
    exec(f'def message({arguments}):\n' + textwrap.indent(body, '    '), scope)
    return scope['message']


def layer(message, **options):
    message = function(message) if isinstance(message, str) else message
    return type('Conv', (Base, ), {'message': message})(**options)


def inputs(x=(N, C), w=(E, )):
    edge_index = torch.randint(N - 1, (2, E))
    return (torch.randn(x).double().requires_grad_(), edge_index,
            w if w is None else torch.randn(w).double().requires_grad_())


def is_fused(conv, *args):
    called, before = set(), sys.getprofile()
    sys.setprofile(lambda frame, *_: called.add(frame.f_code))
    try:
        conv(*args)
    finally:
        sys.setprofile(before)
    return conv.message.__code__ not in called


def as_written(conv, x, edge_index, w):
    x_j = x.index_select(conv.node_dim, edge_index[0])
    messages = conv.message(x_j=x_j, w=w).movedim(conv.node_dim, -1)
    into = F.one_hot(edge_index[1], N).to(messages.dtype)
    return (messages @ into).movedim(-1, conv.node_dim)


def assert_as_written(conv, *args, call=None):
    leaves = [t for t in args if getattr(t, 'requires_grad', False)]
    results = []
    for run in (conv if call is None else call,
                functools.partial(as_written, conv)):
        torch.manual_seed(1)
        out = run(*args)
        grads = torch.autograd.grad(out.sin().sum(), leaves,
                                    materialize_grads=True)
        results.append((out, grads))
    torch.testing.assert_close(*results)


def why(conv):
    from torch_geometric.nn.conv.fusion import eligibility

    assert eligibility.find_spec(type(conv), 'message') is None
    return eligibility.why_no_spec(type(conv), 'message')


OPTIONAL = [
    'return x_j if w is None else w.view(-1, 1) * x_j',
    'if w is not None:\n    x_j = w[:, None] * x_j\nreturn x_j',
    'if w is None:\n    out = x_j\nelse:\n    w = w.unsqueeze(1)\n'
    '    out = x_j * w\nreturn out',
    'has = not (w is None)\nreturn x_j * w[:, None] if has else x_j',
]


@pytest.mark.parametrize('body', [
    'return x_j',
    '"""Scales."""\nreturn w.view(-1, 1) * x_j',
    'return x_j * w.unsqueeze(-1)',
    'return x_j * w.unsqueeze(dim=1)',
    'return x_j * w[..., None]',
    'return w.reshape(-1, 1) * x_j',
    'return w.view((-1, 1)).mul(x_j)',
    'return x_j.multiply(w.view([-1, 1]))',
    'return torch.mul(x_j, torch.unsqueeze(w, 1))',
    'return torch.reshape(w, (-1, 1)) * x_j',
    'return w[None].view(-1)[:, None] * x_j',
    'a = w; b = x_j; return a.view(-1, 1) * b',
    'assert w is not None, "no weights"\nreturn w.view(-1, 1) * x_j',
    'return w.view(w.size(0), 1) * x_j',
    'return w.view(x_j.shape[0], -1) * x_j',
    'return w.reshape(len(x_j), x_j.size(-1) // 6) * x_j',
    'return w.to(x_j.dtype)[:, None] * x_j',
    'return w.float().type_as(x_j)[:, None] * x_j',
    'return w.to(device=x_j.device, dtype=torch.float64)[:, None] * x_j',
    'return w[:, None] * x_j * w.view(-1, 1)',
    'return w[:, None] * x_j if self.training else x_j',
    'return w[:, None] * x_j if self.aggr == "mean" else x_j',
    'if w.dim() != 1:\n    raise ValueError("rank")\nreturn w[:, None] * x_j',
    *OPTIONAL,
])
def test_copies_are_fused(body):
    conv, args = layer(body), inputs()
    assert is_fused(conv, *args)
    assert_as_written(conv, *args)


@pytest.mark.parametrize('body', OPTIONAL)
def test_the_weight_may_be_none(body):
    conv, args = layer(body), inputs(w=None)
    assert is_fused(conv, *args)
    assert_as_written(conv, *args)


@pytest.mark.parametrize('body, x, w, node_dim, fused', [
    ('w.unsqueeze(-1) * x_j', (N, H, C), (E, H), 0, True),
    ('w.view(-1, 1, 1) * x_j', (N, H, C), (E, ), 0, True),
    ('w.view(-1, 1) * x_j', (2, N, C), (E, ), -2, True),
    ('w * x_j', (N, C), (E, 1), 0, True),
    ('w.view(-1, self.heads, 1) * x_j', (N, H, C), (E * H, ), 0, True),
    ('(w * 2)[:, None] * x_j', (N, C), (E, ), 0, False),
    ('x_j + w.view(-1, 1)', (N, C), (E, ), 0, False),
    ('x_j if self.explain else w[:, None] * x_j', (N, C), (E, ), 0, False),
    ('w * x_j', (N, E), (E, ), 0, False),
    ('w * x_j', (N, C), (E, C), 0, False),
    ('w * x_j', (N, C), (), 0, False),
    ('w * x_j', (N, C), (1, 1), 0, False),
    ('w * x_j', (N, C), (1, E, 1), -2, False),
    ('w * x_j', (N, C), (E, 1, 1), -2, False),
    ('w * x_j', (N, E, H), (E, H), 0, False),
    ('w.view(1, -1) * x_j', (N, E), (E, ), 0, False),
    ('w.view(-1, 1) * x_j', (N, E, C), (E, ), 0, False),
    ('w.view(-1, 1, 1) * x_j', (E, N, C), (E, ), -2, False),
    ('w.unsqueeze(1) * x_j', (N, H, H), (E, H), 0, False),
])
def test_the_real_shapes_decide(body, x, w, node_dim, fused):
    from torch_geometric.nn.conv.fusion.eligibility import find_spec

    conv, args = layer(f'return {body}', node_dim=node_dim), inputs(x, w)
    assert is_fused(conv, *args) == fused
    assert_as_written(conv, *args)
    marker = find_spec(type(conv), 'message')
    assert marker.origin == 'recognized'
    assert bool(marker.terms(conv, E, dict(x_j=args[0], w=args[2]))) == fused
    assert find_spec(nn.GCNConv, 'message').origin == 'mirror'


@pytest.mark.parametrize('x, w', [
    (torch.float32, torch.float64),
    (torch.float32, torch.int64),
    (torch.float32, torch.bool),
    (torch.bfloat16, torch.float32),
    (torch.bfloat16, torch.int64),
])
def test_types_are_promoted_as_written(x, w):
    conv = layer('return w.view(-1, 1) * x_j')
    args = (torch.randint(4, (N, C)).to(x), inputs()[1],
            torch.randint(3, (E, )).to(w))  # yapf: disable
    assert is_fused(conv, *args)
    torch.testing.assert_close(conv(*args), as_written(conv, *args))


SHIFTED = [
    'return F.relu(x_j + w)',
    'return F.relu(w + x_j, inplace=True)',
    'return torch.nn.functional.relu(torch.add(x_j, w))',
    'return x_j.add(w).relu_() * w[:, 0, None]',
    'x_j += w\nreturn self.act(x_j)',
    'return w[:, 1].unsqueeze(dim=-1) * (x_j + w.to(x_j))',
    'if self.lin is None and x_j.size(-1) != w.size(-1):\n'
    '    raise ValueError("widths")\n'
    'if self.lin is not None:\n    w = self.lin(w)\n'
    'return (x_j + w).relu()',
]


def with_modules(body, **modules):
    conv = layer(body)
    modules = dict(act=torch.nn.ReLU(), lin=torch.nn.Linear(C, C)) | modules
    for name, module in modules.items():
        setattr(conv, name, module)
    return conv.double()


@pytest.mark.parametrize('body', SHIFTED)
@pytest.mark.parametrize('modules', [{}, dict(act=F.relu, lin=None)])
def test_shifts_are_fused(body, modules):
    conv, args = with_modules(body, **modules), inputs(w=(E, C))
    has_core = 'native' in torch_geometric._ops.installed_backends()
    assert is_fused(conv, *args) == has_core
    assert_as_written(conv, *args)


@pytest.mark.parametrize('body, modules', [
    (SHIFTED[4], dict(act=torch.nn.Tanh())),
    (SHIFTED[4], dict(act=F.gelu)),
    (SHIFTED[6], dict(lin=torch.nn.Dropout())),
    ('return x_j.add(w, alpha=2)', {}),
])
def test_other_modules_run_as_written(body, modules):
    conv, args = with_modules(body, **modules), inputs(w=(E, C))
    assert not is_fused(conv, *args)
    assert_as_written(conv, *args)


@pytest.mark.parametrize('body, name', [(SHIFTED[4], 'act'),
                                        (SHIFTED[6], 'lin')])
def test_a_hook_on_a_module_runs_once(body, name):
    conv, calls = with_modules(body), []
    getattr(conv, name).register_forward_hook(lambda *_: calls.append(1))
    conv(*inputs(w=(E, C)))
    assert calls == [1]


@pytest.mark.parametrize('body, modules', [
    (SHIFTED[3], {}),
    (SHIFTED[4], {}),
    (SHIFTED[4], dict(act=F.relu)),
    (SHIFTED[5], {}),
    (SHIFTED[6], {}),
    (SHIFTED[6], dict(lin=None)),
    ('return w[..., 0].view(x_j.shape[0], 1) * x_j', {}),
])
def test_shifts_and_sizes_stay_in_one_graph(body, modules):
    torch.compiler.reset()
    conv = with_modules(body, **modules)
    call = torch.compile(conv, backend='eager', fullgraph=True, dynamic=True)
    assert_as_written(conv, *inputs(w=(E, C)), call=call)


def test_an_attribute_is_read_at_each_call():
    conv, args = layer('return self.scale[:, None] * x_j if self.is_on '
                       'else x_j'), inputs()
    for conv.is_on, conv.scale in [(True, args[2]), (False, None),
                                   (True, args[2].detach() + 1)]:
        assert is_fused(conv, *args)
        assert_as_written(conv, *args)


def test_a_number_as_the_weight_runs_as_written():
    assert_as_written(layer('return w * x_j'), *inputs()[:2], 0.5)


@pytest.mark.parametrize('body, w, error', [
    ('return w * x_j', torch.ones(E), RuntimeError),
    ('return w.view(-1, 1) * x_j', None, AttributeError),
    ('return w.view(-1, 1) * x_j', torch.ones(E + 1), RuntimeError),
    ('return w.view(-1, 1) * x_j', torch.ones(E, 2), RuntimeError),
    ('return w.view(-1)[:47, None] * x_j', torch.ones(E - 1), RuntimeError),
    ('return w.unsqueeze(2) * x_j', torch.ones(E), IndexError),
    ('return w.unsqueeze(1, 1) * x_j', torch.ones(E), TypeError),
    ('return w.unsqueeze((1, )) * x_j', torch.ones(E), TypeError),
    ('return w.view(-1, dim=1) * x_j', torch.ones(E), TypeError),
    ('return torch.reshape(w, -1, 1) * x_j', torch.ones(E), TypeError),
    ('return torch.view(w, -1, 1) * x_j', torch.ones(E), AttributeError),
    ('return x_j * w[[]].view(-1, 1)', torch.ones(E), RuntimeError),
    ('return w.view(-1, 1.0) * x_j', torch.ones(E), TypeError),
    ('return x_j.mul(w[:, None], 2)', torch.ones(E), TypeError),
    ('w.view(5, 5)\nreturn x_j', torch.ones(E), RuntimeError),
    ('return w.view(-1, self.missing) * x_j', torch.ones(E), AttributeError),
    ('return torch.relu(x_j, inplace=True)', None, TypeError),
    ('return x_j.add(w, 2, 3)', torch.ones(E, C), TypeError),
    ('if w.size(0) > 5:\n    raise KeyError\nreturn x_j', torch.ones(E),
     KeyError),
    ('w.missing\nreturn x_j', torch.ones(E), AttributeError),
    ('assert w is not None\nreturn x_j', None, AssertionError),
    ('if w is None:\n    y = x_j\nreturn y', torch.ones(E), NameError),
])
def test_what_raises_still_raises(body, w, error):
    with pytest.raises(error):
        layer(body)(*inputs()[:2], w)


def test_a_view_that_cannot_be_made_still_raises():
    w = torch.ones(3, 2).t()
    with pytest.raises(RuntimeError, match='view size'):
        layer('return w.view(-1, 1) * x_j')(torch.ones(N, C),
                                            torch.randint(N, (2, 6)), w)


@pytest.mark.parametrize('body, reason', [
    ('return F.dropout(x_j, 0.5, training=self.training)', 'calls `dropout`'),
    ('return x_j * torch.rand_like(w).view(-1, 1)', 'calls `rand_like`'),
    ('print(end="")\nreturn x_j', 'calls `print`'),
    ('return x_j.mul_(w.view(-1, 1))', 'calls `mul_`'),
    ('x_j *= w.view(-1, 1)\nreturn x_j', 'uses `*=`'),
    ('return x_j - w.view(-1, 1)', 'uses `-`'),
    ('return x_j + 1', 'adds a constant'),
    ('return x_j.relu().relu()', 'is not an SpMM'),
    ('return (x_j * w[:, None]).relu()', 'is not an SpMM'),
    ('return x_j * (x_j > 0)', 'multiplies by `x_j`, a value of nodes'),
    ('return x_j if w.sum() > 100 else -x_j', 'branches on a value'),
    ('return x_j if w is not w else 2 * x_j', 'branches on a value'),
    ('self.seen = w\nreturn x_j', 'has a side effect'),
    ('return x_j * x_j', 'multiplies by `x_j`, a value of nodes'),
    ('return x_j * w[:1, None]', 'picks from its weights'),
    ('return 2 * x_j', 'is not an SpMM (the source times a weight)'),
    ('return x_j if w is None else x_j.tanh()', 'calls `tanh`'),
    ('try:\n    return w.view(5, 5) * x_j\nexcept RuntimeError:\n'
     '    return x_j', ''),
    ('for _ in (1, 2):\n    x_j = x_j * w[:, None]\nreturn x_j', ''),
])
def test_anything_else_runs_as_written(body, reason):
    conv, args = layer(body), inputs()
    assert why(conv).startswith(f'overrides `message`, which {reason}')
    assert not is_fused(conv, *args)
    assert_as_written(conv, *args)


@pytest.mark.parametrize('body, arguments, reason', [
    ('e += x_j\nreturn e', 'x_j, e', 'multiplies by `x_j`'),
    ('w = w * w\n' * 40 + 'return w * x_j', 'x_j, w', 'is too long'),
    ('return w[x_j.mul] * x_j', 'x_j, w', 'is not an SpMM'),
    ('return x_j.mul(w, w)', 'x_j, w', 'is not an SpMM'),
    ('return torch.view(w, -1, 1) * x_j', 'x_j, w', 'calls `view`'),
    ('assert False', 'x_j', 'is not an SpMM'),
    ('while w is None:\n    pass\nreturn x_j', 'x_j, w', 'has a loop'),
    ('return x_j', 'x_j, /', 'takes other than'),
    ('return x_j', 'x_j, **more', 'takes other than'),
    (''.join(f'assert {name} is None\n' for name in 'abcde') + 'return x_j',
     'x_j, a, b, c, d, e', 'has too many branches'),
])
def test_odd_code_is_refused(body, arguments, reason):
    from torch_geometric.nn.conv.fusion.eligibility import why_no_spec

    message = function(body, f'self, {arguments}')
    cls = type('Conv', (Base, ), {'message': message})
    assert why_no_spec(
        cls, 'message').startswith(f'overrides `message`, which {reason}')


def test_a_signature_of_its_own_decides_what_is_passed():
    message = function(OPTIONAL[0], 'self, x_j, w=None')
    message.__signature__ = inspect.signature(function('pass', 'self, x_j'))
    conv, args = layer(message), inputs()
    assert why(conv) == 'overrides `message`, which is wrapped by a decorator'
    torch.testing.assert_close(conv(*args), as_written(conv, *args[:2], None))


def test_features_that_are_none_raise_as_written():
    conv = layer(function('return x_j * w', 'self, x_j, other_j, w'))
    x, edge_index, w = inputs(w=(E, 1))
    with pytest.raises(TypeError, match='NoneType'):
        conv.propagate(edge_index, x=None, other=x, w=w)


def test_decorators_run():
    torch.compiler.reset()

    def doubled(method):
        @functools.wraps(method)
        def wrapper(self, x_j, w):
            return 2 * method(self, x_j, w)

        return wrapper

    conv = layer(doubled(function('return x_j')))
    assert why(conv) == 'overrides `message`, which is wrapped by a decorator'
    assert_as_written(conv, *inputs())
    assert_as_written(
        conv, *inputs(), call=torch.compile(conv, backend='eager',
                                            fullgraph=True))

    class Doubling:
        __name__ = 'message'

        def __call__(self, x_j, w):
            return 2 * x_j

    conv = layer(Doubling())
    assert why(conv) == 'overrides `message`, which is no plain function'
    assert_as_written(
        conv, *inputs(), call=torch.compile(conv, backend='eager',
                                            fullgraph=True))

    static = function('return x_j * w.view(-1, 1)', 'w, x_j')
    conv = layer(staticmethod(static))
    assert 'takes other than' in why(conv)
    assert_as_written(conv, *inputs())


def test_unused_arguments_still_count():
    conv = layer(function('return x_j', 'self, other_j, x_i, x_j, index'))
    x, edge_index, _ = inputs()
    edge_index[1] %= 5
    args = ((x, torch.ones(5, 1)), edge_index, None)
    assert is_fused(conv, *args)
    expected = x.new_zeros(5, C).index_add(0, edge_index[1], x[edge_index[0]])
    torch.testing.assert_close(conv(*args), expected)


@pytest.mark.parametrize('body', [
    'return x_j * index.view(-1, 1)',
    'return x_j if index is None else x_j * w.view(-1, 1)',
])
def test_arguments_that_the_layer_makes_are_not_guessed(body, fuse):
    conv, args = layer(function(body, 'self, x_j, w, index')), inputs()
    out = conv(*args)
    fuse(False)
    torch.testing.assert_close(out, conv(*args))


def test_pytorch_is_looked_up_at_each_call(monkeypatch):
    conv, args = layer('return torch.mul(x_j, w.view(-1, 1))'), inputs()
    assert is_fused(conv, *args)
    with monkeypatch.context() as patch:
        patch.setitem(conv.message.__globals__, 'torch',
                      types.SimpleNamespace(mul=torch.add))
        assert "`torch.mul`, which is not PyTorch's" in why(conv)
        assert_as_written(conv, *args)
    monkeypatch.setattr(torch, 'mul', torch.add)
    assert_as_written(conv, *args)


@pytest.mark.parametrize('compiled', [False, True])
def test_replaced_code_is_read_again(compiled):
    torch.compiler.reset()
    conv, args = layer('return x_j'), inputs()
    call = torch.compile(conv, backend='eager') if compiled else conv
    assert_as_written(conv, *args, call=call)
    # IPython's `autoreload` does this.
    type(conv).message.__code__ = function('return x_j * w[:, None]').__code__
    assert_as_written(conv, *args, call=call)
    type(conv).message = function('return x_j + 1')
    assert_as_written(conv, *args, call=call)


def test_a_new_argument_that_the_layer_does_not_pass_keeps_its_default(fuse):
    conv, args = layer(function('return x_j', 'self, x_j')), inputs()
    type(conv).message = function(OPTIONAL[0], 'self, x_j, w=None')
    torch.testing.assert_close(conv(*args), as_written(conv, *args[:2], None))


SOURCE = '''
from torch_geometric.nn import MessagePassing

class Conv(MessagePassing):
    def forward(self, x, edge_index, w):
        return self.propagate(edge_index, x=x, w=w)

    def message(self, x_j, w):
        return w.view(-1, 1) {} x_j
'''


@pytest.mark.parametrize('imported, edited', ['*+', '+*'])
def test_an_edited_file_does_not_count(tmp_path, monkeypatch, imported,
                                       edited):
    path = tmp_path / f'edited_{ord(imported)}.py'
    path.write_text(SOURCE.format(imported))
    monkeypatch.syspath_prepend(tmp_path)
    module = importlib.import_module(path.stem)
    path.write_text(SOURCE.format(edited))

    conv, args = module.Conv(), inputs()
    assert conv.propagate.__module__.endswith('Conv_propagate')
    size = len(pickle.dumps(conv))
    assert is_fused(conv, *args) == (imported == '*')
    assert_as_written(conv, *args)
    assert len(pickle.dumps(conv)) == size and not vars(module.Conv.message)


class Two(torch.nn.Module):
    def __init__(self, *bodies):
        super().__init__()
        self.first, self.second = [layer(body) for body in bodies]

    def forward(self, x, edge_index, w):
        return self.second(self.first(x, edge_index, w), edge_index, w)


@pytest.mark.parametrize('dynamic', [False, True])
@pytest.mark.parametrize('first, second, gathers', [
    (OPTIONAL[1], 'return x_j', 0),
    ('return w.view(len(x_j), self.heads // 3).to(x_j.dtype) * x_j',
     'return w[:, None] * x_j if self.training else x_j', 0),
    ('return x_j.tanh()', 'return torch.mul(w.view(-1, 1), x_j)', 1),
])
def test_compiled_layers_are_fused_in_one_graph(first, second, gathers,
                                                dynamic):
    graphs = []

    def backend(graph, example):
        graphs.append(graph.code)
        return graph.forward

    torch.compiler.reset()
    model, (x, *edges) = Two(first, second), inputs()
    compiled = torch.compile(model, backend=backend, fullgraph=True,
                             dynamic=dynamic)
    expected = as_written(model.second, as_written(model.first, x, *edges),
                          *edges)
    for _ in range(2):
        torch.testing.assert_close(compiled(x, *edges), expected)
    assert len(graphs) == 1
    assert graphs[0].count('.index_select(') == gathers
