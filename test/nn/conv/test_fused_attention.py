import functools
import types

import pytest
import torch
from torch.utils.checkpoint import checkpoint

import torch_geometric
from torch_geometric import nn
from torch_geometric.testing import onlyCUDA, withDevice
from torch_geometric.testing.recorder import OperationRecorder

N, E, F, H, C, D = 13, 47, 5, 2, 3, 4
ATTENTION = [nn.GATConv, nn.GATv2Conv, nn.TransformerConv]


@pytest.fixture(autouse=True)
def fuse(monkeypatch):
    def switch(value):
        monkeypatch.setattr(torch_geometric.backend,
                            'use_fused_message_passing', value, raising=False)

    torch.manual_seed(0)
    switch(True)
    return switch


@pytest.fixture(params=['cpu', 'blocks'])
def kernels(request, monkeypatch):
    if request.param == 'blocks':  # What other devices and large graphs run.
        from torch_geometric._ops.dispatch import devices
        from torch_geometric._ops.sparse import runs
        monkeypatch.setattr(devices, 'has_sampled_products', lambda x: False)
        monkeypatch.setattr(devices, 'keeps_gpu_busy', lambda *_: True)
        monkeypatch.setattr(devices, 'edges_per_block', lambda x: 5)
        monkeypatch.setattr(runs, 'PIECE', 3)


def graph(sources=N, targets=N, edges=E):
    edge_index = torch.stack(
        [torch.randint(size - 1, (edges, )) for size in (sources, targets)])
    edge_index[:, 1] = edge_index[:, 0]
    return edge_index


def leaf(*shape):
    return torch.randn(shape, dtype=torch.double, requires_grad=True)


def keeps_messages(function):
    shapes = []
    with torch.autograd.graph.saved_tensors_hooks(
            lambda x: shapes.append(x.shape) or x, lambda x: x):
        function()
    return any(shape[0] >= E - 10 and shape[1:].numel() >= H * C
               for shape in shapes if len(shape) > 1)


def check_against_plain(fuse, run, inputs):
    def step():
        torch.manual_seed(1)
        outs = run()
        loss = sum(out.sin().sum() for out in outs)
        return outs, torch.autograd.grad(loss, inputs, materialize_grads=True)

    assert not keeps_messages(run)
    fused = step()
    fuse(False)
    assert keeps_messages(run)
    torch.testing.assert_close(fused, step())


@pytest.mark.parametrize('cls', ATTENTION)
@pytest.mark.parametrize('edge_dim', [None, D])
@pytest.mark.parametrize('targets, options', [
    (N, {}),
    (7, dict(aggr='mean', concat=False)),
    (N, dict(flow='target_to_source')),
])
def test_outputs_weights_and_dropout_follow_the_plain_path(
        cls, edge_dim, targets, options, fuse, kernels):
    conv = cls((F, F), C, H, edge_dim=edge_dim, dropout=0.3, **options)
    conv, edge_index = conv.double(), graph(N, targets)
    x, attr = (leaf(N, F), leaf(targets, F)), leaf(E, D)

    def run():
        out, (_, alpha) = conv(x, edge_index, attr if edge_dim else None,
                               return_attention_weights=True)
        assert alpha.is_contiguous()
        return out, alpha

    check_against_plain(fuse, run, [*x, attr, *conv.parameters()])


@pytest.mark.parametrize('name',
                         ['AGNN', 'FA', 'HAN', 'HGT', 'Hypergraph', 'RGCN'])
def test_other_layers_follow_the_plain_path(name, fuse):
    width, key = H * C, ('v', 'to', 'v')
    x, edges, metadata = leaf(N, width), graph(), (['v'], [key])
    conv, args = {
        'AGNN': (nn.AGNNConv(), (x, edges)),
        'FA': (nn.FAConv(width, dropout=0.3), (x, x, edges)),
        'HAN': (nn.HANConv(width, width, metadata, H, dropout=0.3),
                ({'v': x}, {key: edges})),
        'HGT': (nn.HGTConv(width, width, metadata, H),
                ({'v': x}, {key: edges})),
        'Hypergraph': (nn.HypergraphConv(width, width), (x, edges)),
        'RGCN': (nn.RGCNConv(width, width, 1), (x, edges, edges[0] * 0)),
    }[name]  # yapf: disable
    if name == 'Hypergraph':  # Its messages are kept for trained weights only.
        args += (torch.rand(N - 1, dtype=torch.double, requires_grad=True), )
    conv.double()

    def run():
        out = conv(*args)
        return [out['v'] if isinstance(out, dict) else out]

    if name == 'RGCN':  # It keeps none, so look at what it makes.
        with OperationRecorder() as recorder:
            fused = run()
        assert not any(op.is_unordered for op in recorder.operations)
        fuse(False)
        torch.testing.assert_close(fused, run())
    else:
        check_against_plain(fuse, run, [x, *conv.parameters()])


@withDevice
@pytest.mark.parametrize('nodes', [2, N])  # Two: more edges than pairs.
def test_transformer_matches_dense_maths(device, nodes):
    conv = nn.TransformerConv(F, C, H, root_weight=False)
    x, edge_index = torch.randn(nodes, F), graph(nodes + 1, nodes + 1)
    count = torch.zeros(nodes,
                        nodes).double().index_put_(tuple(edge_index.flip(0)),
                                                   torch.ones(E).double(),
                                                   accumulate=True)
    q, k, v = (lin(x).double().view(-1, H, C).transpose(0, 1)
               for lin in [conv.lin_query, conv.lin_key, conv.lin_value])
    weight = (q @ k.mT / C**0.5).exp() * count
    expected = weight @ v / weight.sum(-1, keepdim=True).clamp(min=1e-300)

    run = functools.partial(conv.to(device), x.to(device),
                            edge_index.to(device))
    torch.testing.assert_close(run().cpu(),
                               expected.transpose(0, 1).flatten(1).float())
    assert not keeps_messages(run)


@pytest.mark.parametrize('cls', ATTENTION)
def test_gradients_of_every_order_and_mode(cls):
    conv, edge_index = cls(2, 2, H, edge_dim=1).double(), graph(5, 5, 9)
    state = dict(conv.named_parameters())
    names = [name for name in state if 'att' in name or 'edge' in name]
    inputs = (leaf(5, 2), leaf(9, 1), *(state[name] for name in names))

    def run(x, attr, *parameters):
        return torch.func.functional_call(
            conv, dict(zip(names, parameters, strict=True)),
            (x, edge_index, attr))

    assert torch.autograd.gradcheck(run, inputs, check_batched_grad=True)
    assert torch.autograd.gradgradcheck(run, inputs, fast_mode=True)
    expected = torch.autograd.grad(run(*inputs).sum(), inputs)
    torch.testing.assert_close(
        torch.autograd.grad(run(*inputs).sum(), inputs, create_graph=True),
        expected)
    torch.testing.assert_close(
        torch.func.grad(lambda *a: run(*a).sum())(*inputs), expected[0])


@pytest.mark.parametrize('cls', ATTENTION)
def test_a_lazy_layer_can_be_checkpointed_at_once(cls, fuse):
    def gradient():
        torch.manual_seed(0)
        conv, x = cls(F, C, H, edge_dim=-1), torch.randn(N, F).requires_grad_()
        out = checkpoint(conv, x, graph(), torch.randn(E, D),
                         use_reentrant=False)
        return torch.autograd.grad(out.sin().sum(), x)

    fused = gradient()
    fuse(False)
    torch.testing.assert_close(fused, gradient())


@pytest.mark.parametrize('cls', ATTENTION)
def test_a_hook_on_the_edge_projection_still_runs(cls):
    conv, x, edge_index = cls(F, C, H, edge_dim=D), torch.randn(N, F), graph()
    attr = torch.randn(E, D)
    expected = conv(x, edge_index, 2 * attr)
    conv.lin_edge.register_forward_hook(lambda module, args, out: 2 * out)
    torch.testing.assert_close(conv(x, edge_index, attr), expected)


@withDevice
@pytest.mark.parametrize('cls', ATTENTION)
@pytest.mark.parametrize('dtype', [torch.float16, torch.bfloat16])
@pytest.mark.parametrize('autocast', [False, True])
def test_half_precision_keeps_the_plain_types(device, cls, dtype, autocast,
                                              fuse):
    conv, edge_index = cls(F, C, H, edge_dim=D).to(device), graph().to(device)
    x, attr = torch.randn(N, F).to(device), torch.randn(E, D).to(device)
    expected = conv(x, edge_index, attr)
    if not autocast:
        conv, x, attr = conv.to(dtype), x.to(dtype), attr.to(dtype)

    def run():
        with torch.autocast(device.type, dtype, enabled=autocast):
            out, (_, alpha) = conv(x, edge_index, attr,
                                   return_attention_weights=True)
            out.sum().backward()
        return out, alpha

    out, alpha = run()
    assert (out - expected).norm() < 4 * torch.finfo(dtype).eps * out.norm()
    assert all(p.grad.isfinite().all() for p in conv.parameters())
    fuse(False)
    assert [out.dtype, alpha.dtype] == [value.dtype for value in run()]


def test_a_nan_stays_in_its_head_and_its_neighbours():
    conv = nn.TransformerConv(F, C, H, root_weight=False)
    conv.lin_key.bias.data[0] = float('nan')
    out = conv(torch.randn(3, F), torch.tensor([[0, 1, 2], [1, 1, 0]]))
    assert out.isnan().tolist() == [[True] * C + [False] * C] * 2 + [[False] *
                                                                     (H * C)]


def test_kernels_do_not_depend_on_the_threads():
    from torch_geometric._ops import Edges

    index = (torch.rand(2, 40_001)**3 * 1001).long()
    inputs = [
        torch.randn(size, 3, 21, requires_grad=True)
        for size in (1001, 1001, 1)
    ]
    grad = torch.randn(1001, 3, 21)

    def run(threads):
        torch.set_num_threads(threads)
        edges = Edges.between(index[0], 1001, index[1], 1001, mean=True)
        scores = edges.additive_scores(0.2, *inputs) + edges.dot(*inputs[:2])
        out = edges.aggregate(inputs[0], edges.softmax(scores))
        return out, torch.autograd.grad(out, inputs, grad)

    threads = torch.get_num_threads()
    try:
        torch.testing.assert_close(run(1), run(2), rtol=0, atol=0)
    finally:
        torch.set_num_threads(threads)


@pytest.mark.parametrize('cls', ATTENTION)
def test_the_default_of_cuda_on_the_host(cls, fuse, monkeypatch):
    from torch_geometric._ops.dispatch import heuristics

    conv, x, edge_index = cls(F, 8, H).double(), leaf(N, F), graph()

    def step():
        with OperationRecorder() as recorder:
            out = conv(x, edge_index)
        is_fused = any('embedding_bag' in op.name
                       for op in recorder.operations)
        return is_fused, (out, torch.autograd.grad(out.sin().sum(), x))

    fuse(None)
    monkeypatch.setattr('torch_geometric.backend.kernels', 'reference')
    on_cuda = types.SimpleNamespace(is_cpu=False, is_cuda=True)
    monkeypatch.setattr(torch.version, 'hip', None)
    for name in ['why_no_gain', 'edges_to_pay_for_sorting']:
        method = getattr(heuristics.Workload, name)
        monkeypatch.setattr(heuristics.Workload, name,
                            lambda self, _, ask=method: ask(self, on_cuda))
    monkeypatch.setattr(heuristics, 'MIN_ELEMENTS_ON_CUDA', 1)
    was_fused, plain = step()
    monkeypatch.setattr(heuristics, 'MIN_EDGES_ON_CUDA', 1)
    is_fused, fused = step()

    assert is_fused and not was_fused
    torch.testing.assert_close(fused, plain)
    assert keeps_messages(lambda: conv(x, edge_index)) == (cls is nn.GATv2Conv)


@onlyCUDA
@pytest.mark.parametrize('cls', ATTENTION)
@pytest.mark.parametrize('heads', [1, 4])
def test_a_large_graph_on_cuda_repeats_and_matches_float64(cls, heads, fuse):
    # Hubs and repeated edges, in more than one block.
    edge_index = (torch.rand(2, 300_000)**3 * 3000).long().cuda()
    conv = cls(F, 64, heads, edge_dim=D).cuda()
    inputs = torch.randn(3000, F).cuda(), torch.randn(300_000, D).cuda()

    def run(dtype):
        x, attr = (value.to(dtype).requires_grad_() for value in inputs)
        out = conv.to(dtype)(x, edge_index, attr)
        return out, *torch.autograd.grad(out.sin().sum(), [x, attr])

    # GAT's self-loops take a mean, which only the flag orders.
    conv.add_self_loops = False
    results = run(torch.float)
    torch.testing.assert_close(run(torch.float), results, rtol=0, atol=0)
    fuse(False)
    for result, expected in zip(results, run(torch.double), strict=True):
        assert (result - expected).norm() < 1e-3 * expected.norm()
