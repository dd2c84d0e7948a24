import copy
import functools
import pickle

import pytest
import torch
from torch.utils.checkpoint import checkpoint

import torch_geometric
from torch_geometric import EdgeIndex, nn
from torch_geometric.nn.models.linkx import SparseLinear
from torch_geometric.testing import onlyCUDA, withDevice
from torch_geometric.testing.recorder import OperationRecorder

N, E, C = 13, 47, 6


@pytest.fixture(autouse=True)
def fuse(monkeypatch):
    def switch(value):
        monkeypatch.setattr(torch_geometric.backend,
                            'use_fused_message_passing', value, raising=False)

    torch.manual_seed(0)
    switch(True)
    return switch


def graph(sources=N, targets=N):
    # Unsorted, with repeated edges, loops and an isolated last node.
    edge_index = torch.stack(
        [torch.randint(size - 1, (E, )) for size in (sources, targets)])
    edge_index[:, 1] = edge_index[:, 0]
    edge_index[:, 2] = 3
    return edge_index


def dense(edge_index, weight, shape=(N, N)):
    return weight.new_zeros(shape).index_put(tuple(edge_index.flip(0)), weight,
                                             accumulate=True)


def builds_messages(function):
    with OperationRecorder() as recorder:
        function()
    return any(
        len(shape) > 1 and max(shape) >= E - 10 and shape[-1] == C
        for op in recorder.operations for _, shape in op.outputs)


WEIGHTED = {
    'APPNP': lambda: nn.APPNP(3, 0.1, dropout=0.3),
    'ARMA': lambda: nn.ARMAConv(C, C, num_stacks=2, num_layers=2),
    'Cheb': lambda: nn.ChebConv(C, C, 3),
    'GCN': lambda: nn.GCNConv(C, C),
    'GCN-reversed': lambda: nn.GCNConv(C, C, flow='target_to_source'),
    'GatedGraph': lambda: nn.GatedGraphConv(C, 2),
    'Graph': lambda: nn.GraphConv(C, C, aggr='mean'),
    'LG': lambda: nn.LGConv(),
    'MixHop': lambda: nn.MixHopConv(C, C),
    'SG': lambda: nn.SGConv(C, C, K=2),
    'SSG': lambda: nn.SSGConv(C, C, alpha=0.1, K=2),
    'Simple': lambda: nn.SimpleConv(),
    'TAG': lambda: nn.TAGConv(C, C),
    'WL': lambda: nn.WLConvContinuous(),
}
UNWEIGHTED = {
    'ClusterGCN': lambda: nn.ClusterGCNConv(C, C, diag_lambda=0.5),
    'GIN': lambda: nn.GINConv(torch.nn.Linear(C, C), train_eps=True),
    'MF': lambda: nn.MFConv(C, C),
    'SAGE': lambda: nn.SAGEConv(C, C),
}
OTHERS = {
    'GCN2': (lambda: nn.GCN2Conv(C, 0.1), lambda x, e, w: (x, x, e, w)),
    'PDN': (lambda: nn.PDNConv(C, C, 1, 4), lambda x, e, w:
            (x, e, w[:, None])),
    'Signed': (lambda: nn.SignedConv(C, C, True), lambda x, e, w:
               (x, e, e.flip(0))),
    'SparseLinear': (lambda: SparseLinear(N, C), lambda x, e, w: (e, w)),
}
LAYERS = {
    **{k: (v, lambda x, e, w: (x, e, w)) for k, v in WEIGHTED.items()},
    **{k: (v, lambda x, e, w: (x, e)) for k, v in UNWEIGHTED.items()},
    **OTHERS,
}  # yapf: disable


@pytest.mark.parametrize('name', LAYERS)
def test_layers_follow_their_plain_messages(name, fuse):
    make, arguments = LAYERS[name]
    conv, edge_index = make().double(), graph()
    x = torch.randn(N, C, dtype=torch.double, requires_grad=True)
    weight = torch.rand(E, dtype=torch.double, requires_grad=True)

    def step():
        torch.manual_seed(1)
        out = conv(*arguments(x, edge_index, weight))
        return out, torch.autograd.grad(out.sin().sum(),
                                        [x, weight, *conv.parameters()],
                                        materialize_grads=True)

    assert not builds_messages(step)
    fused = step()
    fuse(False)
    assert builds_messages(step)
    torch.testing.assert_close(fused, step())


@withDevice
@pytest.mark.parametrize('aggr', ['sum', 'mean'])
@pytest.mark.parametrize('form', [torch.clone, torch.Tensor.int, EdgeIndex])
def test_bipartite_sums_match_dense_maths(device, aggr, form):
    edge_index, weight, x = graph(N, 5), torch.rand(E), torch.randn(N, C)
    adj = dense(edge_index, weight.double(), (5, N))
    if aggr == 'mean':
        adj /= edge_index[1].bincount(minlength=5).clamp(min=1).view(-1, 1)

    call = functools.partial(nn.SimpleConv(aggr),
                             (x.to(device), torch.ones(5, 1, device=device)),
                             form(edge_index.to(device)), weight.to(device))
    torch.testing.assert_close(call().cpu(), (adj @ x.double()).float())
    assert not builds_messages(call)


def test_own_layers_opt_in_with_or_without_the_generated_code():
    from torch_geometric.nn.conv.fusion import weighted_copy

    class Conv(nn.MessagePassing):
        def forward(self, h, edge_index, norm):
            return self.propagate(edge_index, h=h, norm=norm, shift=1.0)

        @weighted_copy('h_j', weight='norm')
        def message(self, h_j, norm):
            return norm.view(-1, 1) * h_j

        def update(self, inputs, shift):
            return inputs + shift

    class PlainConv(Conv):
        def propagate(self, *args, **kwargs):
            return nn.MessagePassing.propagate(self, *args, **kwargs)

    edge_index, norm, x = graph(N, 5), torch.rand(E), torch.randn(N, C)
    expected = dense(edge_index, norm, (5, N)) @ x + 1
    pair, reverse = (x, torch.ones(5, C)), PlainConv(flow='target_to_source')
    for call in [
            lambda: Conv()(pair, edge_index, norm),
            lambda: PlainConv()(pair, edge_index, norm),
            lambda: reverse(pair[::-1], edge_index.flip(0), norm),
    ]:
        torch.testing.assert_close(call(), expected)
        assert not builds_messages(call)

    with pytest.raises(ValueError, match="has no argument 'w'.*'norm'"):
        weighted_copy('h_j', weight='w')(Conv.message)
    with pytest.raises(ValueError, match="ends in '_j'"):
        weighted_copy(Conv.message)
    with pytest.raises(ValueError, match='each edge'):
        weighted_copy('h_j', weight='norm_i')


def test_the_generated_code_fuses():
    conv = nn.GCNConv(C, C)
    assert conv.propagate.__module__.endswith('GCNConv_propagate')
    assert not builds_messages(lambda: conv(torch.ones(N, C), graph()))


class Doubled(nn.SimpleConv):
    def message(self, x_j, edge_weight):
        return 2 * x_j


class Wrapped(nn.SimpleConv):
    @functools.wraps(nn.SimpleConv.message)
    def message(self, x_j, edge_weight):
        return 2 * x_j


class Aggregating(nn.SimpleConv):
    def aggregate(self, inputs, index, dim_size):
        return 2 * self.aggr_module(inputs, index, dim_size=dim_size)


class DoubledSum(nn.SumAggregation):
    def forward(self, *args, **kwargs):
        return 2 * super().forward(*args, **kwargs)


def edited(edit):
    conv = nn.SimpleConv()
    edit(conv)
    return conv


def double_output(module, inputs, out):
    return 2 * out


def explain(conv):
    conv.explain, conv._apply_sigmoid = True, False
    conv._edge_mask = torch.full((E, ), 2.0)


@pytest.mark.parametrize('make', [
    Doubled,
    Wrapped,
    Aggregating,
    lambda: nn.SimpleConv(DoubledSum()),
    lambda: edited(explain),
    lambda: edited(lambda c: c.register_message_forward_hook(double_output)),
    lambda: edited(lambda c: c.register_aggregate_forward_hook(double_output)),
    lambda: edited(lambda c: c.register_propagate_forward_hook(double_output)),
    lambda: edited(lambda c: c.aggr_module.register_forward_hook(double_output)
                   ),
    lambda: edited(lambda c: setattr(c, 'message', lambda x_j, **_: 2 * x_j)),
])
def test_overrides_and_hooks_still_run(make):
    edge_index, x = graph(), torch.randn(N, C)
    expected = 2 * dense(edge_index, torch.ones(E)) @ x
    torch.testing.assert_close(make()(x, edge_index), expected)


@pytest.mark.parametrize('x', [
    torch.arange(N * C).view(N, C),
    torch.arange(N * C).view(N, C) * 1j,
    torch.arange(2.0 * N * C).view(2, N, C),
    torch.arange(1.0 * N * C).view(C, N).t(),
    torch.ones(N, 0),
])
def test_other_types_and_shapes(x):
    edge_index = graph()
    out = nn.SimpleConv()(x, edge_index)
    assert out.is_contiguous()
    torch.testing.assert_close(
        out,
        dense(edge_index, torch.ones(E)).to(x.dtype) @ x)


@pytest.mark.parametrize('dtype', [torch.float16, torch.bfloat16])
def test_half_precision_is_summed_in_float32(dtype):
    edge_index = torch.zeros(2, 4096, dtype=torch.long)
    x = torch.ones(1, C, dtype=dtype)
    with OperationRecorder() as recorder:
        out = nn.SimpleConv()(x, edge_index)
    assert out.dtype == dtype and (out == 4096).all()
    assert not recorder.named('scatter_add')
    assert nn.SimpleConv()(x, edge_index,
                           torch.ones(4096)).dtype == torch.float


def test_gradients_of_every_order_and_mode():
    conv, edge_index = nn.SimpleConv('mean'), graph()
    inputs = (torch.randn(N, 2).double().requires_grad_(),
              torch.randn(E).double().requires_grad_())

    def run(x, weight):
        return conv(x, edge_index, weight).mul_(2).sin()

    assert torch.autograd.gradcheck(run, inputs, check_batched_grad=True,
                                    check_forward_ad=True)
    assert torch.autograd.gradgradcheck(run, inputs, check_batched_grad=True)

    expected = torch.autograd.grad(run(*inputs).sum(), inputs)
    grad = torch.func.grad(lambda *args: run(*args).sum(), argnums=(0, 1))
    torch.testing.assert_close(grad(*inputs), expected)
    out = checkpoint(run, *inputs, use_reentrant=False)
    torch.testing.assert_close(torch.autograd.grad(out.sum(), inputs),
                               expected)


def test_a_plan_from_inference_mode_serves_training():
    conv, edge_index, x = nn.GraphConv(C, C, 'mean'), graph(), torch.rand(N, C)
    with torch.inference_mode():
        expected = conv(x, edge_index.clone(), torch.ones(E))
    out = conv(x.requires_grad_(), edge_index,
               torch.ones(E, requires_grad=True))
    out.sum().backward()
    assert out.equal(expected) and x.grad.abs().sum() > 0


def test_script_compile_and_pickle():
    conv, args = nn.GCNConv(C, C), (torch.randn(N, C), graph())
    size, expected = len(pickle.dumps(conv)), conv(*args)
    assert len(pickle.dumps(conv)) == size
    others = [
        copy.deepcopy(conv),
        torch.compile(conv, backend='eager', dynamic=False)
    ]
    if hasattr(torch.jit, 'script'):
        others += [torch.jit.script(conv), torch.jit.trace(conv, args)]
    for other in others:
        torch.testing.assert_close(other(*args), expected)
    sage = torch.compile(nn.SAGEConv(C, C), backend='eager', fullgraph=True)
    assert sage(*args).shape == (N, C)


@pytest.mark.parametrize('row, value, error, match', [
    (0, -1, IndexError, 'negative indices'),
    (0, N, IndexError, 'larger than 12'),
    (1, -1, RuntimeError, 'out of bounds'),
    (1, N, ValueError, "invalid 'dim_size'"),
    (1, 2**32, ValueError, "invalid 'dim_size'"),
])
def test_a_bad_index_gets_the_familiar_error(monkeypatch, row, value, error,
                                             match):
    monkeypatch.setenv('PYG_CHECK_INPUTS', '0')  # That leaves this check on.
    edge_index = graph()
    edge_index[row, 5] = value
    with pytest.raises(error, match=match):
        nn.SimpleConv()(torch.ones(N, C), edge_index)


def test_an_edit_never_meets_a_stale_plan():
    conv, edge_index, x = nn.SimpleConv(), graph(), torch.randn(N, C)
    for place in range(2 * E):
        edge_index.numpy().flat[place] = (place * 7) % N
        torch.testing.assert_close(conv(x, edge_index),
                                   dense(edge_index, torch.ones(E)) @ x)


def test_distinct_batches_leave_no_plans_behind():
    import gc

    from torch_geometric._ops.sparse.csr import CSR

    def count():
        return sum(type(item) is CSR for item in gc.get_objects())

    conv, x = nn.SimpleConv(), torch.ones(N, C, requires_grad=True)
    before = count()
    gc.disable()  # A cycle would hold its CSRs until the next collection.
    try:
        for _ in range(600):
            conv(x, graph()).sum().backward()
        assert count() <= before + 256
    finally:
        gc.enable()


def test_by_default_large_inputs_fuse(fuse):
    fuse(None)
    x, small = torch.ones(N, C), graph()
    assert builds_messages(lambda: nn.SimpleConv()(x, small))
    large, x = small.repeat(1, 200), torch.ones(N, 64)
    with OperationRecorder(refuse=lambda op: op.is_unordered):
        out = nn.SimpleConv()(x, large)
    assert out[:, 0].equal(large[1].bincount(minlength=N).float())


@onlyCUDA
def test_by_default_large_inputs_fuse_on_cuda_unless_captured(fuse):
    fuse(None)
    edge_index = torch.randint(1000, (2, 2**21), device='cuda')
    x, conv = torch.ones(1000, 128, device='cuda'), nn.SimpleConv()
    count = edge_index[1].bincount(minlength=1000).float()
    with OperationRecorder(refuse=lambda op: op.is_unordered):
        assert conv(x, edge_index)[:, 0].equal(count)

    with torch.cuda.graph(captured := torch.cuda.CUDAGraph()):
        out = conv(x, edge_index)
    x.mul_(2)
    captured.replay()
    assert out[:, 0].equal(2 * count)


def test_heterogeneous_models_fuse():
    x = {'a': torch.randn(N, C), 'b': torch.randn(5, C)}
    edges = {('a', 'to', 'b'): graph(N, 5), ('b', 'to', 'a'): graph(5, N)}
    hetero_conv = nn.HeteroConv({key: nn.SAGEConv(C, C) for key in edges})
    converted = nn.to_hetero(nn.GraphSAGE(C, C, 2), (list(x), list(edges)))
    for model in [hetero_conv, converted]:
        assert not builds_messages(functools.partial(model, x, edges))
