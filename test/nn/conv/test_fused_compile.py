import pytest
import torch

from torch_geometric import EdgeIndex, _ops, backend, nn
from torch_geometric.testing.recorder import OperationRecorder

C = 32
NO_LOOPS = dict(add_self_loops=False)
LAYERS = {
    'GCN': lambda: nn.GCNConv(C, C, **NO_LOOPS),
    'SAGE': lambda: nn.SAGEConv(C, C),
    'GAT': lambda: nn.GATConv(C, 16, 2, edge_dim=3, **NO_LOOPS),
    'GATv2': lambda: nn.GATv2Conv(C, 16, 2, edge_dim=3, **NO_LOOPS),
    'Transformer': lambda: nn.TransformerConv(C, 16, 2, edge_dim=3),
}


@pytest.fixture(autouse=True)
def fresh_compiler():
    torch.manual_seed(0)
    torch.compiler.reset()
    yield
    torch.use_deterministic_algorithms(False)


def inputs(conv, nodes, edges):
    args = [torch.randn(nodes, C).double(), torch.randint(nodes, (2, edges))]
    if getattr(conv, 'edge_dim', None):
        args.append(torch.randn(edges, 3).double())
    return args


def step(function, x, *args):
    out = function(x.requires_grad_(), *args)
    return out, torch.autograd.grad(out.sin().sum(), x)


def compile_into(graphs, module, **options):
    def keep(graph, examples):
        graphs.append(graph)
        return torch._dynamo.lookup_backend('aot_eager')(graph, examples)

    return torch.compile(module, backend=keep, **options)


def ours(graph):
    targets = [str(node.target).split('.') for node in graph.graph.nodes]
    return {name[1] for name in targets if name[0] == 'torch_geometric'}


def plain_step(monkeypatch, conv, args):
    with monkeypatch.context() as patch:
        patch.setattr(backend, 'use_fused_message_passing', False)
        return step(conv, *args)


@pytest.fixture
def on_reference(monkeypatch):
    monkeypatch.setattr(backend, 'kernels', 'reference')


@pytest.mark.parametrize('name', LAYERS)
@pytest.mark.parametrize('kernels', _ops.installed_backends('neighbor_sum'))
def test_a_graph_for_a_large_input_serves_all_sizes(monkeypatch, name,
                                                    kernels):
    monkeypatch.setattr(backend, 'kernels', kernels)
    conv, graphs = LAYERS[name]().double(), []
    compiled = compile_into(graphs, conv, fullgraph=True, dynamic=True)
    counts = set()  # The first call alone may compile.
    # On both sides of each limit of fusion.
    for size in [(900, 33_000), (40, 300), (5000, 70), (1000, 34_000)]:
        args = inputs(conv, *size)
        torch.testing.assert_close(step(compiled, *args),
                                   plain_step(monkeypatch, conv, args))
        counts.add(len(graphs))
    assert len(counts) == 1 and ours(graphs[-1])


def test_such_a_graph_sorts_only_where_that_pays(on_reference):
    from torch_geometric._ops.sparse.cache import CSR_CACHE

    conv = nn.SimpleConv()
    compiled = torch.compile(conv, backend='aot_eager', dynamic=True)
    for size, CSRs in [((900, 17_000), 2), ((40, 300), 0),
                       ((40_000, 17_000), 0)]:
        CSR_CACHE.reset()
        compiled(*inputs(conv, *size))
        assert len(CSR_CACHE) == CSRs


@pytest.mark.parametrize('flag', [False, True])
def test_a_graph_for_a_small_input_lasts_far_past_the_limit(
        on_reference, flag):
    torch.use_deterministic_algorithms(flag)
    conv, graphs = nn.SimpleConv(), []
    compiled = compile_into(graphs, conv, dynamic=True)
    for edges in [300, 16_000, 17_000, 15_000, 60_000]:
        compiled(*inputs(conv, 900, edges))
    assert [bool(ours(graph)) for graph in graphs] == [flag]
    compiled(*inputs(conv, 900, 70_000))
    assert ours(graphs[-1]) and len(graphs) == 2 - flag


@pytest.mark.parametrize('make', [
    lambda: nn.GCNConv(C, C),
    lambda: nn.GATConv(C, C),
    lambda: nn.AGNNConv(),
])
def test_fusion_breaks_no_graph_beside_self_loops(monkeypatch, make):
    conv = make().double()
    x, edge_index = inputs(conv, 9, 40)
    counts, outs = [], []
    for switch in [False, True]:
        torch.compiler.reset()
        monkeypatch.setattr(backend, 'use_fused_message_passing', switch)
        graphs = []
        outs.append(step(compile_into(graphs, conv), x, edge_index))
        counts.append(len(graphs))
    assert counts[1] <= counts[0] and any(map(ours, graphs))
    torch.testing.assert_close(*outs)


@pytest.mark.skipif(torch.__version__ < '2.13', reason='it breaks at a mask')
@pytest.mark.parametrize('cls', [nn.GCNConv, nn.GATConv, nn.GATv2Conv])
def test_sizes_that_are_known_only_later(monkeypatch, on_reference, cls):
    conv, graphs = cls(C, C).double(), []
    args = inputs(conv, 900, 33_000)
    torch.testing.assert_close(
        step(compile_into(graphs, conv, fullgraph=True), *args),
        plain_step(monkeypatch, conv, args))
    assert 'neighbor_sum' in ours(graphs[0])

    torch.compiler.reset()
    compile_into(graphs, conv, fullgraph=True)(*inputs(conv, 9, 40))
    assert not ours(graphs[-1])


@pytest.mark.skipif(torch.__version__ < '2.13', reason='it breaks the graph')
def test_an_edge_index_object_is_fused(monkeypatch, on_reference):
    conv, graphs = LAYERS['SAGE']().double(), []
    x, edge_index = inputs(conv, 900, 33_000)
    torch.testing.assert_close(
        step(compile_into(graphs, conv, fullgraph=True), x,
             EdgeIndex(edge_index)),
        plain_step(monkeypatch, conv, [x, edge_index]))
    assert 'neighbor_sum' in ours(graphs[0])


@pytest.mark.parametrize('make', [
    LAYERS['GAT'],
    lambda: nn.EdgeConv(torch.nn.Linear(2 * C, 4)),
])
def test_a_compiled_layer_is_ordered_under_the_flag(on_reference, make):
    conv, graphs = make().double(), []
    args = inputs(conv, 9, 40)
    expected = step(conv, *args)
    torch.use_deterministic_algorithms(True)
    compile_into(graphs, conv, fullgraph=True)(*args)

    # The compiler may step aside for a mode, so its graph is run by hand.
    graph, = graphs
    given = []
    torch.compiler.reset()
    torch.compile(
        conv, backend=lambda made, _: lambda *args: given.extend(args) or made(
            *args))(*args)
    with OperationRecorder(refuse=lambda op: op.is_unordered) as recorder:
        out = graph(*given)[0]
        grad = torch.autograd.grad(out.sin().sum(), args[0])
    assert recorder.named('sum_rows')
    torch.testing.assert_close((out, grad), expected)


@pytest.mark.parametrize('strict', [False, True])
def test_export_gets_plain_operations(monkeypatch, strict):
    monkeypatch.setattr(backend, 'use_fused_message_passing', True)
    torch.use_deterministic_algorithms(True)
    conv = LAYERS['GAT']().double()
    args = tuple(inputs(conv, 9, 40))
    program = torch.export.export(conv, args, strict=strict)
    assert ours(program) == set()
    torch.testing.assert_close(program.module()(*args), conv(*args))


def test_a_transform_in_compiled_code_gets_plain_operations(monkeypatch):
    monkeypatch.setattr(backend, 'use_fused_message_passing', True)
    conv = nn.SimpleConv()
    x, edge_index = inputs(conv, 9, 40)
    grad = torch.func.grad(lambda x: conv(x, edge_index).sum())
    out = torch.compile(grad, backend='aot_eager', fullgraph=True)(x)
    assert out[:, 0].tolist() == edge_index[0].bincount(minlength=9).tolist()
