"""On a device that we do not know, layers run plain operations alone."""
import re

import pytest
import torch

from torch_geometric import backend, nn, utils

N, E, C = 8, 30, 16
NO_LOOPS = dict(add_self_loops=False)


def layer(make):
    return lambda x, edges: make().to(x)(x, edges)


CALLS = {
    'GCN': layer(lambda: nn.GCNConv(C, C, **NO_LOOPS)),
    'SAGE': layer(lambda: nn.SAGEConv(C, C, ['mean', 'max', 'std'])),
    'GATv2': layer(lambda: nn.GATv2Conv(C, C, **NO_LOOPS)),
    'Transformer': layer(lambda: nn.TransformerConv(C, C)),
    'cached': layer(lambda: nn.GCNConv(C, C, cached=True, **NO_LOOPS)),
    'softmax': lambda x, e: utils.softmax(x, e[0, :N], num_nodes=N),
    'scatter': lambda x, e: utils.scatter(x, e[0, :N], 0, 10**5, 'max'),
    'norm': lambda x, e: nn.GraphNorm(C).to(x)(x, e[0, :N], N),
    'decoder': lambda x, e: nn.InnerProductDecoder()(x, e),
}


@pytest.fixture
def lazy_metrics(lazy_device):
    return pytest.importorskip('torch._lazy.metrics')


@pytest.fixture(autouse=True)
def all_switches_on(monkeypatch):
    monkeypatch.setattr(backend, 'use_fused_message_passing', True)
    torch.use_deterministic_algorithms(True)
    yield
    torch.use_deterministic_algorithms(False)


def run(name, device, dtype):
    x = torch.randn(N, C, dtype=dtype).to(device).requires_grad_()
    CALLS[name](x, torch.randint(N, (2, E)).to(device)).sum().backward()
    return x.grad


@pytest.mark.parametrize('name', CALLS)
@pytest.mark.parametrize('dtype', [torch.float32, torch.bfloat16])
def test_meta_tensors_have_no_values_to_read(name, dtype):
    assert run(name, 'meta', dtype).shape == (N, C)


@pytest.mark.parametrize('name', CALLS)
def test_a_lazy_device_is_neither_read_nor_sorted(lazy_metrics, name):
    lazy_metrics.reset()
    run(name, 'lazy', torch.float32)
    calls = ' '.join(lazy_metrics.counter_names())
    assert 'lazy::' in calls
    assert not re.search('local_scalar|sort|embedding_bag|aminmax|equal',
                         calls)
