import copy

import pytest
import torch

from torch_geometric import EdgeIndex, nn
from torch_geometric.testing import withDevice
from torch_geometric.testing.recorder import OperationRecorder

LAYERS = {
    'GCN':
    lambda heads, out: nn.GCNConv(out, out),
    'GIN':
    lambda heads, out: nn.GINConv(torch.nn.Linear(out, out)),
    'SAGE':
    lambda heads, out: nn.SAGEConv(out, out),
    'SAGE-max':
    lambda heads, out: nn.SAGEConv(out, out, aggr='max'),
    'GAT':
    lambda heads, out: nn.GATConv(out, out, heads, edge_dim=1),
    'GATv2':
    lambda heads, out: nn.GATv2Conv(out, out, heads, edge_dim=1),
    'Transformer':
    lambda heads, out: nn.TransformerConv(out, out, heads, edge_dim=1),
}
POOLS = [nn.global_add_pool, nn.global_mean_pool, nn.global_max_pool]


@pytest.fixture(autouse=True)
def restore_flag(monkeypatch):
    monkeypatch.setenv('CUBLAS_WORKSPACE_CONFIG', ':4096:8')
    torch.manual_seed(0)
    yield
    torch.use_deterministic_algorithms(False)


def step(conv, x, edge_index, weight):
    x, weight = x.clone().requires_grad_(), weight.clone().requires_grad_()
    if isinstance(conv, nn.GCNConv):
        out = conv(x, edge_index, weight)
    elif hasattr(conv, 'edge_dim'):
        out = conv(x, edge_index, weight.view(-1, 1))
    else:
        out = conv(x, edge_index)
    batch = torch.arange(x.size(0), device=x.device) % 3
    loss = sum(pool(out, batch).sin().sum() for pool in POOLS)
    grads = torch.autograd.grad(loss, [x, weight, *conv.parameters()],
                                materialize_grads=True)
    return [out.detach(), *grads]


def sample(channels):
    edge_index = (torch.rand(2, 150)**2 * 19).long()  # Node 19 is isolated.
    return torch.randn(20, channels), edge_index, torch.rand(150) + 0.5


@withDevice
@pytest.mark.parametrize('name', LAYERS)
@pytest.mark.parametrize('heads, channels', [(1, 1), (1, 16), (3, 1), (3, 5)])
@pytest.mark.parametrize('flag_first', [False, True])
def test_layers_use_only_ordered_operations(device, name, heads, channels,
                                            flag_first):
    torch.use_deterministic_algorithms(flag_first)
    conv = LAYERS[name](heads, channels)
    x, edge_index, weight = sample(channels)
    # Which of two loops at a node keeps its weight is not defined.
    edge_index = torch.cat([edge_index[:, :1] * 0, edge_index[:, 1:]], dim=1)
    edge_index[1, 1:] += edge_index[0, 1:] == edge_index[1, 1:]

    torch.use_deterministic_algorithms(False)
    expected = step(
        copy.deepcopy(conv).double(), x.double(), edge_index, weight.double())

    torch.use_deterministic_algorithms(True)
    args = [value.to(device) for value in (conv, x, edge_index, weight)]
    with OperationRecorder(refuse=lambda op: op.is_unordered):
        results = step(*args)

    for result, again, right in zip(results, step(*args), expected,
                                    strict=True):
        assert torch.equal(result, again)
        torch.testing.assert_close(result.cpu(), right.float(), rtol=1e-4,
                                   atol=1e-4)


@pytest.mark.parametrize('name', LAYERS)
def test_generated_and_python_propagate_are_both_ordered(name):
    torch.use_deterministic_algorithms(True)
    conv, inputs = LAYERS[name](2, 4), sample(4)
    # An error in a template is swallowed, and the layer falls back.
    assert conv.propagate.__module__.endswith('_propagate')

    plain = copy.deepcopy(conv)
    plain.propagate = nn.MessagePassing.propagate.__get__(plain)
    plain.edge_updater = nn.MessagePassing.edge_updater.__get__(plain)
    with OperationRecorder(refuse=lambda op: op.is_unordered):
        torch.testing.assert_close(step(conv, *inputs), step(plain, *inputs))


@pytest.mark.parametrize('name', ['SAGE', 'Transformer'])
def test_result_does_not_depend_on_when_the_flag_was_set(name):
    x, edge_index, weight = sample(4)
    edge_index, _ = EdgeIndex(edge_index, sparse_size=(20, 20)).sort_by('col')
    results = []
    for flag_first in [False, True]:
        torch.manual_seed(0)
        torch.use_deterministic_algorithms(flag_first)
        conv = LAYERS[name](2, 4)
        torch.use_deterministic_algorithms(True)
        with OperationRecorder(refuse=lambda op: op.is_unordered):
            results.append(step(conv, x, edge_index, weight))
    torch.testing.assert_close(*results, rtol=0, atol=0)


@pytest.mark.parametrize('bad, message', [(-1, 'negative'), (3, 'larger')])
def test_bad_source_index_keeps_its_error(bad, message):
    torch.use_deterministic_algorithms(True)
    x = torch.ones(3, 4, requires_grad=True)
    with pytest.raises(IndexError, match=message):
        nn.SAGEConv(4, 4)(x, torch.tensor([[bad], [0]]))
