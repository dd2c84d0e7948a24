import pytest
import torch

from torch_geometric import nn
from torch_geometric.testing.recorder import OperationRecorder
from torch_geometric.utils import softmax

N, E, C = 9, 60, 4
LAYERS = {
    'simple': nn.SimpleConv,
    'agnn': nn.AGNNConv,
    'gat': lambda: nn.GATConv(C, C, bias=False),
    'transformer': lambda: nn.TransformerConv(C, C, root_weight=False),
}


@pytest.fixture
def fuse(monkeypatch):
    torch.manual_seed(0)
    return lambda value: monkeypatch.setattr(
        'torch_geometric.backend.use_fused_message_passing', value)


@pytest.mark.parametrize('name', ['simple', 'agnn'])
def test_the_result_is_no_view(fuse, name):
    fuse(True)
    conv, edge_index = LAYERS[name](), torch.randint(N, (2, E))
    x = torch.randn(N, C, requires_grad=True)
    assert not conv(x, edge_index).detach_().requires_grad

    with torch.no_grad():
        out = conv(x, edge_index)
    out += x
    assert torch.autograd.grad(out.sum(), x)[0].equal(torch.ones(N, C))


def test_features_can_be_edited_after_a_learned_product(fuse):
    fuse(True)
    edge_index = torch.randint(N, (2, E))
    x = torch.randn(N, C, dtype=torch.float64, requires_grad=True)
    weight = torch.rand(E, dtype=torch.float64, requires_grad=True)
    h = x * 2
    h += nn.SimpleConv()(h, edge_index, weight)

    adj = x.new_zeros(N, N).index_put(tuple(edge_index.flip(0)), weight, True)
    expected = 2 * x + adj @ (2 * x)
    torch.testing.assert_close(
        torch.autograd.grad(h.square().sum(), [x, weight]),
        torch.autograd.grad(expected.square().sum(), [x, weight]))


def test_a_subclass_can_edit_its_scores_and_their_inputs(fuse):
    fuse(True)
    conv = nn.GATv2Conv(C, C).double()
    source, target = edge_index = torch.randint(N, (2, E))
    leaf = torch.randn(N, 1, C, dtype=torch.float64, requires_grad=True)
    x = leaf * 1
    alpha = conv.edge_updater(edge_index, x=(x, x), edge_attr=None)
    alpha.mul_(torch.arange(E).view(-1, 1))
    x.zero_()

    z = torch.nn.functional.leaky_relu(leaf[source] + leaf[target], 0.2)
    expected = softmax((z * conv.att).sum(-1), target, num_nodes=N)
    expected = expected * torch.arange(E).view(-1, 1)
    torch.testing.assert_close(torch.autograd.grad(alpha.sum(), leaf),
                               torch.autograd.grad(expected.sum(), leaf))


@pytest.mark.parametrize('name', LAYERS)
def test_another_default_device_is_not_used(fuse, name):
    conv, args = LAYERS[name](), (torch.randn(N, C), torch.randint(N, (2, E)))
    fuse(False)
    expected = conv(*args)
    fuse(True)
    with torch.device('meta'):
        out = conv(*args)
    torch.testing.assert_close(out, expected)


def test_edge_features_wider_than_a_head(fuse):
    conv = nn.TransformerConv(C, C, heads=2, edge_dim=40).double()
    x, edge_index = torch.randn(N, C).double(), torch.randint(N, (2, E))
    attr = torch.randn(E, 40, dtype=torch.float64, requires_grad=True)

    results = []
    for value in (True, False):
        fuse(value)
        with OperationRecorder() as recorder:
            out = conv(x, edge_index, attr)
        results.append([
            out, *torch.autograd.grad(out.square().sum(),
                                      [attr, *conv.parameters()])
        ])
        assert not any(shape.numel() == N * 2 * 40
                       for op in recorder.operations
                       for _, shape in op.outputs)
    torch.testing.assert_close(*results)


@pytest.mark.parametrize('flag', [False, True])
@pytest.mark.parametrize('name', LAYERS)
def test_a_graph_of_mostly_isolated_nodes_is_not_fused(monkeypatch, name,
                                                       flag):
    monkeypatch.setattr('torch_geometric.backend.kernels', 'reference')
    for suffix in ('', '_WITH_HEADS', '_IF_NARROW'):
        monkeypatch.setattr(
            f'torch_geometric._ops.dispatch.heuristics.MIN_ELEMENTS{suffix}',
            0)
    fused = []
    monkeypatch.setattr('torch_geometric.nn.conv.fusion.dispatch.standalone',
                        lambda out: fused.append(out) or out)
    conv = {
        'gat': lambda: nn.GATConv(16, 16, add_self_loops=False),
        'agnn': lambda: nn.AGNNConv(add_self_loops=False),
        'transformer': lambda: nn.TransformerConv(16, 16),
        'simple': nn.SimpleConv,
    }[name]()

    torch.use_deterministic_algorithms(flag)
    try:
        conv(torch.ones(10 * E, 16), torch.randint(N, (2, E)))
        assert not fused
        conv(torch.ones(N, 16), torch.randint(N, (2, E)))
        assert fused
    finally:
        torch.use_deterministic_algorithms(False)


def test_a_layer_may_keep_anything_in_heads():
    class Triples(nn.MessagePassing):
        def forward(self, x, edges):
            return self.propagate(edges, x=x)

    conv = Triples()
    conv.heads = torch.arange(3)
    edges = torch.stack([conv.heads, torch.tensor([1, 0, 0])])
    out = conv(torch.tensor([[1.0], [10.0], [100.0]]), edges)
    assert out.view(-1).tolist() == [110, 1, 0]
