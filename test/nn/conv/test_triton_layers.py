"""The layers on the Triton kernels, against their plain form in float64.

These need a GPU, or `TRITON_INTERPRET=1`.
"""
import copy
import math

import pytest
import torch

from torch_geometric import _ops, backend, nn
from torch_geometric.testing.recorder import OperationRecorder

pytestmark = pytest.mark.skipif('triton' not in _ops.installed_backends(),
                                reason='needs Triton, and a way to run it')

DEVICE = 'cuda' if torch.cuda.is_available() else 'cpu'
N, IN, D = 7, 5, 3
ATTENTION = dict(heads=3, edge_dim=D, dropout=0.3 * (DEVICE == 'cpu'))
LAYERS = {
    'GCN': lambda: nn.GCNConv(IN, 130),
    'weighted GCN': lambda: nn.GCNConv(IN, 1),
    'SAGE': lambda: nn.SAGEConv(IN, 2),
    'GIN': lambda: nn.GINConv(torch.nn.Linear(IN, 2)),
    'weighted extremes': lambda: nn.SimpleConv(['max', 'min', 'mean', 'sum']),
    'weighted Cheb': lambda: nn.ChebConv(IN, 2, 2),
    'AGNN': nn.AGNNConv,
    'GAT': lambda: nn.GATConv(IN, 6, heads=2),
    'GATv2': lambda: nn.GATv2Conv(IN, 70, heads=2, add_self_loops=False),
    'Transformer': lambda: nn.TransformerConv(IN, 1),
    'GAT with features': lambda: nn.GATConv(IN, 5, **ATTENTION),
    'GATv2 with features': lambda: nn.GATv2Conv(IN, 50, **ATTENTION),
    'Transformer with features':
    lambda: nn.TransformerConv(IN, 5, **ATTENTION),
}


@pytest.fixture(autouse=True)
def short_pieces(monkeypatch):
    """So that a small graph has hubs, in which a piece takes two steps."""
    from torch_geometric._ops.backends.triton import (
        attention,
        csr,
        launch,
        spmm,
    )
    from torch_geometric._ops.sparse import cache

    for module in (attention, spmm, csr):
        monkeypatch.setattr(module, 'PIECE', 6)
    monkeypatch.setattr(launch, '_MOST_ROWS', 4)
    monkeypatch.setattr(backend, 'kernels', 'triton')
    cache.CSR_CACHE.reset()
    yield
    cache.CSR_CACHE.reset()


def sample(name):
    torch.manual_seed(0)
    # With hubs at both ends, loops, repeated edges and a node without any.
    edges = torch.randint(N - 1, (2, 37))
    edges[0, :14], edges[1, 7:26] = 1, 2
    inputs = [torch.randn(N, IN)]
    if 'weighted' in name:
        edges = edges[:, (edges[0] != edges[1]) | ('GCN' not in name)]
        inputs.append(torch.rand(edges.size(1)) + 0.5)
    if 'features' in name:
        inputs.append(torch.randn(edges.size(1), D))
    return LAYERS[name](), edges, inputs


def run(layer, edges, inputs, dtype, device=DEVICE, **named):
    layer = copy.deepcopy(layer).to(device, dtype)
    x, *rest = [x.to(device, dtype).requires_grad_() for x in inputs]
    torch.manual_seed(1)
    out = layer(x, edges.to(device), *rest, **named)
    outs = [out[0], out[1][1]] if named else [out]
    pulls = [torch.arange(o.numel()).cos().view(o.shape).to(o) for o in outs]
    grads = torch.autograd.grad(outs, [x, *rest, *layer.parameters()], pulls)
    return [x.detach().cpu().double() for x in (*outs, *grads)]


def plainly(monkeypatch, *args, **named):
    with monkeypatch.context() as patch:
        patch.setattr(backend, 'kernels', 'reference')
        patch.setattr(backend, 'use_fused_message_passing', False)
        return run(*args, torch.float64, 'cpu', **named)


@pytest.mark.parametrize('name', LAYERS)
def test_results_and_gradients(monkeypatch, name):
    given, notes = sample(name), []
    named = {'return_attention_weights': True} if 'features' in name else {}
    with _ops.listen(notes.append):
        found = run(*given, torch.float32, **named)
    torch.testing.assert_close(found, plainly(monkeypatch, *given, **named),
                               rtol=1e-4, atol=1e-5)
    assert [note.taken for note in notes].count('triton') >= 2
    assert all(note.taken == 'fused' for note in notes
               if note.step == 'message')


@pytest.mark.parametrize('name', ['GCN', 'GATv2 with features'])
def test_no_tensor_of_edges_by_channels_and_the_same_bits(name):
    given = sample(name)
    with OperationRecorder() as recorder:
        first = run(*given, torch.float32)
    sizes = [
        shape.numel() for op in recorder.operations
        for dtype, shape in op.outputs if dtype.is_floating_point
    ]
    assert max(sizes) < given[1].size(1) * 130
    assert all(map(torch.equal, first, run(*given, torch.float32)))


@pytest.mark.parametrize('dtype', [torch.float16, torch.bfloat16])
def test_half_precision_adds_up_in_float32(dtype):
    x = torch.tensor([[2048.0], [1]], dtype=dtype, device=DEVICE)
    edges = torch.tensor([[0] + [1] * 16, [0] * 17], device=DEVICE)
    out = nn.SimpleConv()(x, edges)
    assert out.dtype == dtype and out.tolist() == [[2064], [0]]


@pytest.mark.parametrize('aggr', ['sum', 'max', 'min'])
def test_nan_comes_through_to_its_targets_alone(aggr):
    x = torch.tensor([[1.0], [math.nan], [2]], device=DEVICE)
    edges = torch.tensor([[0] * 9 + [1, 0, 2], [0] * 11 + [1]], device=DEVICE)
    assert nn.SimpleConv(aggr)(x, edges).isnan().view(-1).tolist() == [1, 0, 0]


def test_tied_extremes_share_the_gradient():
    x = torch.ones(2, 1, device=DEVICE, requires_grad=True)
    edges = torch.tensor([[0] * 6 + [1] * 2, [0] * 8], device=DEVICE)
    nn.SimpleConv('max')(x, edges).sum().backward()
    assert x.grad.tolist() == [[0.75], [0.25]]


def test_a_bad_index_reaches_no_kernel():
    edges = torch.tensor([[0], [N]], device=DEVICE)
    with pytest.raises((IndexError, RuntimeError), match='edge_index'):
        nn.GATConv(IN, 2).to(DEVICE)(torch.ones(N, IN, device=DEVICE), edges)


def test_where_it_cannot_launch_the_report_says_why(monkeypatch):
    from torch_geometric._ops.backends.triton import launch

    def forget():
        launch.why_cannot_launch.cache_clear()
        _ops.dispatch.backends._answer.cache_clear()

    def fail(*args):
        raise RuntimeError('no C compiler')

    given, notes = sample('GAT'), []
    monkeypatch.setattr(launch, 'launch', fail)
    monkeypatch.setattr(backend, 'use_fused_message_passing', True)
    forget()
    try:
        with _ops.listen(notes.append):
            found = run(*given, torch.float64)
    finally:
        forget()
    torch.testing.assert_close(found, plainly(monkeypatch, *given))
    assert any('no C compiler' in n.refused.get('triton', '') for n in notes)


def test_it_runs_only_if_it_is_named(monkeypatch):
    monkeypatch.setattr(backend, 'kernels', None)
    monkeypatch.setattr(backend, 'use_fused_message_passing', True)
    notes = []
    with _ops.listen(notes.append):
        run(*sample('GCN'), torch.float32)
    assert all(note.taken != 'triton' for note in notes)
    assert any('runs only if' in n.refused.get('triton', '') for n in notes)


def test_offsets_past_the_range_of_int32(tmp_path):
    from torch_geometric._ops.backends.triton.spmm import neighbor_sum
    from torch_geometric._ops.sparse.index import ScatterIndex

    rows, width = 2**24 + 2, 128
    if DEVICE == 'cuda':
        x = torch.empty(rows, 1, width, device=DEVICE)
    else:  # A sparse file, of which one page is touched.
        x = torch.from_file(str(tmp_path / 'x'), True, rows * width)
        x = x.view(rows, 1, width)
    x[-1] = 3
    source, target = torch.tensor([[rows - 1], [0]], device=DEVICE)
    out = neighbor_sum(ScatterIndex(source, rows), ScatterIndex(target, 1), x,
                       None)
    assert (out == 3).all()
