"""The layers on the native core, against their own plain steps in float64."""
import copy
from functools import partial

import pytest
import torch
from torch.nn import Linear

from torch_geometric import EdgeIndex, _ops, backend, nn
from torch_geometric.testing.recorder import OperationRecorder

pytestmark = pytest.mark.skipif(bool(_ops.why_missing('native')),
                                reason='needs the native core')

N, M, E, C = 30, 21, 300, 12
MANY = ['sum', 'mean', 'max', 'min', 'var', 'std']


def edges(sources=N, targets=N, count=E):
    # Unsorted, with repeats, own loops, a hub and a last node with no edge.
    index = torch.stack([
        torch.randint(sources - 1, (count, )),
        torch.randint(targets - 1, (count, )),
    ])
    index[1, ::4] = 2
    index[:, 5:8] = torch.tensor([3, 7, 7])
    return index


def one(*rest, **named):
    def make():
        values = [torch.rand(shape) + 0.1 for shape in rest]
        return [torch.randn(N, C), edges(), *values], named

    return make


def pair(*rest, **named):
    def make():
        x = (torch.randn(N, C), torch.randn(M, C))
        return [x, edges(N, M), *[torch.randn(shape) for shape in rest]], named

    return make


def typed(x=lambda: torch.randn(N, C), targets=N):
    return lambda: ([x(), edges(N, targets), torch.randint(4, (E, )) * 2], {})


def with_start():
    return [*torch.randn(2, N, C), edges()], {}


def tied():
    return [torch.randint(-1, 2, (N, C)).float(), edges()], {}


def pna(**options):
    return nn.PNAConv(C, C, MANY, ['identity', 'attenuation'],
                      torch.ones(5).long(), **options)


def gine(**options):
    return nn.GINEConv(Linear(C, 5), **options)


WEIGHTS = dict(return_attention_weights=True)
SAMPLES = {
    'normalized_sum': [
        (lambda: nn.GCNConv(C, 70), one()),
        (lambda: nn.GCNConv(C, 5), one((E, ))),
        (lambda: nn.GCNConv(C, 9, improved=True), one()),
        (lambda: nn.GCNConv(C, 9, improved=True), one((E, ))),
        (lambda: nn.GCNConv(C, 9, add_self_loops=False), one()),
        (lambda: nn.GCNConv(C, 9, add_self_loops=False), one((E, ))),
        (lambda: nn.GCNConv(C, 9, flow='target_to_source'), one((E, ))),
        (lambda: nn.GCNConv(C, 9),
         lambda: ([torch.randn(3, N, C), edges()], {})),
        (lambda: nn.GCN2Conv(C, 0.1), with_start),
        (lambda: nn.APPNP(3, 0.1), one((E, ))),
        (lambda: nn.SGConv(C, 5, 2), one()),
        (lambda: nn.SSGConv(C, 5, 0.1, 2), one()),
        (lambda: nn.MixHopConv(C, 5), one()),
        (lambda: nn.TAGConv(C, 5), one((E, ))),
        (lambda: nn.LGConv(), one()),
        (lambda: nn.PDNConv(C, 5, 3, 4), one((E, 3))),
        (lambda: nn.SAGEConv(C, 5), pair()),
        (lambda: nn.GraphConv(C, 5, 'mean'), pair((E, ))),
        (lambda: nn.ClusterGCNConv(C, 5, 0.7), one()),
        (lambda: nn.ChebConv(C, 5, 3), one()),
        (lambda: nn.ChebConv(C, 5, 3), one((E, ), lambda_max=1.7)),
        (lambda: nn.ChebConv(C, 5, 3, 'rw'), one((E, ))),
        (lambda: nn.ChebConv(C, 5, 3, None), one((E, ))),
        (lambda: nn.ChebConv(C, 5, 2),
         lambda: ([torch.randn(3, N, C), edges()], {})),
        (lambda: nn.SimpleConv('sum', 'self_loop'), one()),
        (lambda: nn.SimpleConv('mean', 'self_loop'), one((E, ))),
        (lambda: nn.FAConv(C, dropout=0.3), with_start),
        (lambda: nn.FAConv(C, 0.0, add_self_loops=False), with_start),
    ],
    'attend': [
        (lambda: nn.GATConv(C, 37, 4), one()),
        (lambda: nn.GATConv(C, 3, 5, False, -0.3, 0.4), one(**WEIGHTS)),
        (lambda: nn.GATConv(C, 8, 2, residual=True), pair(size=(N, M))),
        (lambda: nn.GATConv((C, C), 8, 2, edge_dim=3),
         pair((E, 3), **WEIGHTS)),
        (lambda: nn.GATConv(C, 8, edge_dim=1, fill_value=0.5), one((E, ))),
        (lambda: nn.GATConv(C, 8, 2, dropout=0.5, add_self_loops=False,
                            edge_dim=3), one((E, 3), **WEIGHTS)),
        (lambda: nn.GATv2Conv(C, 37, 4), one()),
        (lambda: nn.GATv2Conv(C, 3, 5, False, -0.3, 0.4, share_weights=True),
         one(**WEIGHTS)),
        (lambda: nn.GATv2Conv(C, 19, 2, edge_dim=3, fill_value='max'),
         pair((E, 3), **WEIGHTS)),
        (lambda: nn.TransformerConv(C, 37, 4), one()),
        (lambda: nn.TransformerConv(C, 3, 5, False, True, 0.4),
         pair(**WEIGHTS)),
        (lambda: nn.TransformerConv(C, 9, 2, dropout=0.4, edge_dim=11),
         pair((E, 11), **WEIGHTS)),
        (nn.AGNNConv, one()),
    ],
    'reduce_messages': [
        (lambda: nn.SAGEConv(C, 5, 'max'), tied),
        (lambda: nn.SAGEConv(C, 5, 'min'), pair()),
        (lambda: nn.SAGEConv(C, 5, MANY), pair()),
        (lambda: nn.GraphConv(C, 5, 'max'), pair((E, ))),
        (gine, pair((E, C))),
        (lambda: gine(edge_dim=4), one((E, 4))),
        (lambda: gine(edge_dim=20, aggr='mean'), pair((E, 20))),
        (lambda: nn.GENConv(C, C, norm=None), one()),
        (lambda: nn.GENConv(C, 37, t=0.7, learn_t=True, eps=0.1, edge_dim=3,
                            norm=None), pair((E, 3))),
        (lambda: nn.GENConv(C, C, 'softmax_sg', t=-2, norm=None), one((E, C))),
        (lambda: nn.GENConv(C, C, MANY, eps=0.1, norm=None), one()),
        (pna, one()),
        (lambda: pna(edge_dim=3, towers=2, train_norm=True), one((E, 3))),
        (lambda: pna(edge_dim=20, towers=3, divide_input=True), one((E, 20))),
    ],
    'typed_sum': [
        (lambda: nn.RGCNConv(C, 5, 8), typed()),
        (lambda: nn.RGCNConv(C, 5, 8, num_bases=2, aggr='add'), typed()),
        (lambda: nn.RGCNConv(C, 6, 8, num_blocks=3),
         typed(lambda: (torch.randn(N, C), torch.randn(M, C)), M)),
    ],
    'neighbor_sum': [
        (lambda: nn.RGCNConv(N, 5, 8), typed(lambda: None)),
        (lambda: nn.RGCNConv(7, 5, 8, aggr='add'),
         typed(lambda: torch.randint(7, (N, )))),
    ],
}  # yapf: disable
CASES = {
    f'{name}{i}': (name, *sample)
    for name, samples in SAMPLES.items()
    for i, sample in enumerate(samples)
}
withCase = pytest.mark.parametrize('case', CASES)


@pytest.fixture(autouse=True)
def fused(monkeypatch):
    monkeypatch.setattr(backend, 'use_fused_message_passing', True)
    monkeypatch.setattr(backend, 'use_segment_matmul', False)
    torch.manual_seed(0)


def tensors_in(value):
    if isinstance(value, tuple | list):
        return [x for item in value for x in tensors_in(item)]
    return [value] if torch.is_tensor(value) else []


def cast(value, dtype):
    if isinstance(value, tuple | list):
        return type(value)(cast(item, dtype) for item in value)
    if not torch.is_tensor(value) or not value.is_floating_point():
        return value
    return value.to(dtype, copy=True).requires_grad_()


def build(case):
    _, make_layer, make_input = CASES[case]
    layer = make_layer()
    for parameter in layer.parameters():  # A bias starts at zero.
        parameter.data.add_(torch.rand_like(parameter) / 4)
    return layer, *make_input()


def run(layer, args, named, dtype=torch.float64, order=1, wrap=lambda f: f):
    """Returns the results, the next random number and the gradients."""
    layer, args = copy.deepcopy(layer).to(dtype), cast(args, dtype)
    torch.manual_seed(1)
    outs = tensors_in(wrap(layer)(*args, **named))
    results = [*outs, torch.rand(1)]
    leaves = [*tensors_in(args), *layer.parameters()]
    leaves = [x for x in leaves if x.requires_grad]
    for i in range(order):
        loss = sum(
            (out.flatten() * torch.arange(out.numel()).cos()).sin().sum()
            for out in outs if out.is_floating_point())
        outs = torch.autograd.grad(loss, leaves, create_graph=i + 1 < order,
                                   materialize_grads=True)
        results += outs
    return results


def run_plainly(monkeypatch, *args, **kwargs):
    with monkeypatch.context() as patch:
        patch.setattr(backend, 'use_fused_message_passing', False)
        return run(*args, **kwargs)


@withCase
@pytest.mark.parametrize('order', [1, 2])
def test_results_and_gradients(monkeypatch, case, order):
    sample = build(case)
    expected = run_plainly(monkeypatch, *sample, order=order)
    torch.testing.assert_close(run(*sample, order=order), expected)


@withCase
def test_float32_runs_the_kernel_and_builds_no_message(monkeypatch, case):
    layer, args, named = sample = build(case)
    with OperationRecorder() as recorder:
        results = run(*sample, torch.float32)
    assert recorder.named(CASES[case][0])
    width = max(
        x.size(-1) for x in [torch.ones(4), *tensors_in(args[2:])]
        if x.dim() == 2 or x.numel() == 4)
    assert all(
        shape.numel() <= shape[0] * max(width, 2 * getattr(layer, 'heads', 1))
        for operation in recorder.operations for _, shape in operation.outputs
        if shape and shape[0] in (E, E + N, E + M))

    for result, value in zip(results, run_plainly(monkeypatch, *sample),
                             strict=True):
        error = (result - value).abs().max()
        assert error <= 2e-4 * value.abs().max() + 1e-5


@withCase
@pytest.mark.parametrize('dtype', [torch.bfloat16, torch.float16, 'autocast'])
def test_half_precision_gives_the_plain_types(monkeypatch, case, dtype):
    layer, args, named = build(case)
    options = dict(dtype=torch.float32 if dtype == 'autocast' else dtype,
                   wrap=torch.autocast('cpu', enabled=dtype == 'autocast'))
    expected = run_plainly(monkeypatch, layer, args, named, **options)
    results = run(layer, args, named, **options)
    assert [x.dtype for x in results] == [x.dtype for x in expected]
    exact = run_plainly(monkeypatch, layer, args, named, order=0)[0]
    assert (results[0] - exact).abs().max() <= 0.04 * exact.abs().max()


@withCase
def test_it_compiles_whole(monkeypatch, case):
    if CASES[case][0] == 'neighbor_sum':
        pytest.skip('counting the edges of each type breaks the graph')
    layer, args, named = build(case)
    named = {key: value for key, value in named.items() if key == 'size'}
    torch.compiler.reset()
    results = run(
        layer, args, named,
        wrap=lambda f: torch.compile(f, backend='aot_eager', fullgraph=True))
    torch.testing.assert_close(results[0],
                               run_plainly(monkeypatch, layer, args, named)[0])
    expected = run(layer, args, named)
    torch.testing.assert_close(results[2:], expected[2:])


@withCase
def test_results_and_inputs_can_be_edited(monkeypatch, case):
    def editing(victim):
        def wrap(layer):
            def call(*args, **named):
                args = [x * 1 if torch.is_tensor(x) else x for x in args]
                outs = tensors_in(layer(*args, **named))
                edited = [*outs, *tensors_in(args[:1] + args[2:])][victim]
                if edited.is_floating_point() and not edited.is_leaf:
                    edited.mul_(2)
                return outs

            return call

        return wrap

    sample = build(case)
    for victim in range(6):
        try:
            expected = run_plainly(monkeypatch, *sample, wrap=editing(victim))
        except IndexError:
            break
        except RuntimeError as error:  # The plain steps forbid this edit.
            assert victim > 0 and 'inplace' in str(error)
            continue
        torch.testing.assert_close(run(*sample, wrap=editing(victim)),
                                   expected)


def large_sample(make_layer, *features):
    layer, count = make_layer(), 70_000
    extra = [
        torch.randint(4, (count, )) if x == 'types' else torch.randn(count, x)
        for x in features
    ]
    return layer, [torch.randn(9000, 40), edges(9000, 9000, count), *extra]


@pytest.mark.parametrize('sample', [
    (lambda: nn.APPNP(2, 0.1), ),
    (lambda: nn.GATConv(40, 10, 4), ),
    (lambda: nn.GATv2Conv(40, 10, 4, edge_dim=2), 2),
    (lambda: nn.TransformerConv(40, 10, 4, edge_dim=2), 2),
    (lambda: nn.GENConv(40, 40, learn_t=True, edge_dim=2, norm=None), 2),
    (lambda: nn.RGCNConv(40, 40, 4), 'types'),
    (lambda: nn.AGNNConv(), ),
])
def test_threads_and_the_flag_change_no_bit(monkeypatch, sample):
    sample, found = large_sample(*sample), []
    # PyTorch's own products stay on one thread.
    for threads, flag in [(1, False), (3, False), (2, True)]:
        monkeypatch.setattr(torch, 'get_num_threads', lambda n=threads: n)
        torch.use_deterministic_algorithms(flag)
        try:
            found.append(run(*sample, {}, torch.float32))
        finally:
            torch.use_deterministic_algorithms(False)
    for other in found[1:]:
        assert all(map(torch.equal, found[0], other))
    monkeypatch.undo()
    expected = run_plainly(monkeypatch, *sample, {}, order=0)[0]
    torch.testing.assert_close(found[0][0].double(), expected, rtol=1e-3,
                               atol=1e-3)


@pytest.mark.parametrize('make', [
    lambda: nn.GCNConv(32, 32),
    lambda: nn.GATConv(32, 32),
    lambda: nn.GATv2Conv(32, 32),
    lambda: nn.ClusterGCNConv(32, 32),
    lambda: nn.ChebConv(32, 32, 2),
    lambda: nn.SimpleConv('mean', 'self_loop'),
    lambda: partial(nn.FAConv(32), torch.randn(N, 32)),
    nn.AGNNConv,
])
@pytest.mark.parametrize('wrap', [lambda x: x, EdgeIndex])
def test_no_list_of_edges_is_built(monkeypatch, make, wrap):
    monkeypatch.setattr(backend, 'use_fused_message_passing', None)
    conv, edge_index = make(), wrap(edges())
    x = torch.randn(N, 32, requires_grad=True)
    for _ in range(2):  # The first call builds the plans.
        with OperationRecorder() as recorder:
            conv(x, edge_index).sum().backward()
    assert not [
        operation.name for operation in recorder.operations
        for dtype, shape in operation.outputs
        if dtype in (torch.int32, torch.int64) and shape.numel() > E
    ]


@pytest.mark.parametrize('cls', [nn.GCNConv, nn.GATConv, nn.TransformerConv])
@pytest.mark.parametrize('how', ['subclass', 'instance', 'hook'])
def test_an_own_propagate_sees_the_whole_list(cls, how):
    def propagate(self, edge_index, **kwargs):
        seen.append(edge_index)
        return nn.MessagePassing.propagate(self, edge_index, **kwargs)

    seen, own = [], {'propagate': propagate} if how == 'subclass' else {}
    conv = type(f'Own{how}', (cls, ), own)(C, C)
    if how == 'instance':
        conv.propagate = propagate.__get__(conv)
    elif how == 'hook':
        conv.register_propagate_forward_pre_hook(
            lambda _, args: seen.append(args[0]))
    conv(torch.randn(3, C), torch.tensor([[0, 1], [1, 2]]))
    loops = [] if cls is nn.TransformerConv else [0, 1, 2]
    assert seen[0].tolist() == [[0, 1, *loops], [1, 2, *loops]]


def test_a_message_that_is_put_on_the_class_runs(monkeypatch):
    def message(self, x_j, edge_weight):
        return x_j

    conv = nn.SGConv(1, 1)
    conv.lin = torch.nn.Identity()
    monkeypatch.setattr(nn.SGConv, 'message', message)
    out = conv(torch.ones(3, 1), torch.tensor([[0, 1], [1, 2]]))
    assert out.view(-1).tolist() == [1, 2, 2]


@pytest.mark.parametrize('cls', [nn.GATv2Conv, nn.TransformerConv])
def test_features_that_a_hook_has_seen_can_be_edited(monkeypatch, cls):
    conv, x, edge_index = cls(C, C), torch.randn(N, C), edges()
    lin = conv.lin_l if cls is nn.GATv2Conv else conv.lin_key
    expected, = torch.autograd.grad(
        conv(x, edge_index).sin().sum(), lin.weight)
    seen = []
    lin.register_forward_hook(lambda *args: seen.append(args[2]))
    out = conv(x, edge_index)
    seen[0].zero_()
    assert torch.autograd.grad(out.sin().sum(), lin.weight)[0].equal(expected)


@pytest.mark.parametrize('aggr', ['max', 'min', 'std', 'softmax'])
@pytest.mark.parametrize('odd', [torch.nan, torch.inf, -torch.inf])
def test_values_that_are_not_finite_come_through(monkeypatch, aggr, odd):
    x = torch.randn(N, C)
    x[3, ::2] = odd
    sample = (nn.SimpleConv(aggr), [x, edges()], {}, torch.float32, 0)
    torch.testing.assert_close(run(*sample), run_plainly(monkeypatch, *sample),
                               equal_nan=True)


@pytest.mark.parametrize('cls', [nn.GATConv, nn.GATv2Conv, nn.TransformerConv])
def test_scores_far_apart(monkeypatch, cls):
    sample = (cls(C, 8, 4), [1e3 * torch.randn(N, C), edges()], WEIGHTS)
    weights = run(*sample, torch.float32, order=0)[2]
    expected = run_plainly(monkeypatch, *sample, order=0)[2]
    torch.testing.assert_close(weights.double(), expected, rtol=0, atol=1e-3)


@withCase
@pytest.mark.parametrize('bad', [-1, N + 5])
def test_a_bad_index_gets_the_plain_error(monkeypatch, case, bad):
    def outcome(function, *args):
        try:
            return function(*args, layer, inputs, named, order=0)
        except (IndexError, RuntimeError, ValueError) as error:
            return str(error)

    layer, inputs, named = build(case)
    next(x for x in tensors_in(inputs) if x.shape == (2, E))[0, 9] = bad
    expected = outcome(run_plainly, monkeypatch)
    if isinstance(expected, str):
        assert outcome(run) == expected
    else:  # Plain indexing may count from the end.
        torch.testing.assert_close(outcome(run), expected)


@withCase
def test_a_graph_without_edges(monkeypatch, case):
    layer, args, named = build(case)
    args = [
        x if not torch.is_tensor(x) else
        x[:, :0] if x.shape == (2, E) else x[:0] if len(x) == E else x
        for x in args
    ]
    torch.testing.assert_close(
        run(layer, args, named, order=0),
        run_plainly(monkeypatch, layer, args, named, order=0))


def complete(n=64):
    return torch.ones(n, 16), torch.ones(n, n).nonzero().t().contiguous()


@pytest.mark.parametrize('cls', [nn.GCNConv, nn.GATConv])
@pytest.mark.parametrize('change, value', [
    (lambda conv, _: setattr(conv, 'aggr_module', nn.MeanAggregation()),
     1 / 64),
    (lambda conv, patch: patch(type(conv), 'update', lambda _, x: 2 * x), 2),
    (lambda conv, patch: patch(nn.MessagePassing, 'aggregate',
                               lambda _, x, **rest: 5 + 0 * x[:64]), 5),
])  # yapf: disable
def test_what_a_script_replaces_is_called(monkeypatch, cls, change, value):
    conv = cls(16, 16)
    torch.nn.init.eye_(conv.lin.weight)
    assert conv(*complete())[0, 0].item() == pytest.approx(1)
    change(conv, monkeypatch.setattr)
    assert conv(*complete())[0, 0].item() == pytest.approx(value)


def test_a_replaced_gcn_norm_is_called(monkeypatch):
    monkeypatch.setattr(nn.conv.gcn_conv, 'gcn_norm',
                        lambda edges, *rest, **named: (edges, None))
    conv = nn.GCNConv(16, 16)
    torch.nn.init.eye_(conv.lin.weight)
    assert conv(*complete())[0, 0] == 64


def test_a_second_derivative_through_an_absolute_value():
    (x, edges), conv = complete(), nn.GCNConv(16, 1, bias=False)
    torch.nn.init.ones_(conv.lin.weight)
    slope, = torch.autograd.grad(
        conv(x.requires_grad_(), edges).abs().sum(), x, create_graph=True)
    grad, = torch.autograd.grad(slope.square().sum(), conv.lin.weight)
    torch.testing.assert_close(grad, torch.full((1, 16), 2.0 * 64))


def test_a_weight_that_backward_does_not_read_may_be_stepped():
    conv = nn.RGCNConv(16, 16, 1, aggr='add', root_weight=False, bias=False)
    out = conv(*complete(), torch.zeros(64 * 64).long())
    conv.weight.detach().sub_(0.1)
    out.sum().backward()
    assert (conv.weight.grad == 64 * 64).all()


def test_several_aggregations_take_the_index_classes():
    x, edges = complete(128)
    conv = nn.EdgeConv(torch.nn.Identity(), aggr=['sum', 'max'])
    assert conv(x, EdgeIndex(edges))[0, ::16].tolist() == [128, 0, 1, 0]
