import subprocess
import sys
from pathlib import Path

import pytest
import torch

import pyg_stable
from torch_geometric import backend, nn, utils
from torch_geometric._ops.dispatch.backends import BACKENDS, Backend

NO_COPY = 'overrides `message`, which adds a constant'
X = torch.ones(50, 64)
LARGE, SMALL = torch.arange(20_000).view(2, -1) % 50, torch.tensor([[0], [1]])


class Own(nn.SimpleConv):
    def message(self, x_j):
        return x_j + 1


class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second = nn.SAGEConv(64, 64), Own()

    def forward(self, x, edge_index):
        return self.second(self.first(x, edge_index), edge_index)


def explain(function):
    with pyg_stable.explain_paths() as paths:
        function()
    return {layer.layer: layer for layer in paths.layers}


def test_each_layer_has_its_path_and_back_end(monkeypatch):
    monkeypatch.setattr(backend, 'kernels', 'reference')
    layers = explain(lambda: Net()(X, LARGE))
    first, second = layers['Net.first (SAGEConv)'], layers['Net.second (Own)']
    assert first.paths == [('message', 'fused')]
    assert first.backends == ['reference']
    assert ('native', "'backend.kernels' is 'reference'") in first.refused
    assert second.paths == [('message', 'plain')] and not second.backends
    assert second.refused == [('fused', NO_COPY)]


def test_a_recognized_message_is_named():
    class Copy(nn.MessagePassing):
        def forward(self, x, edge_index, norm):
            return self.propagate(edge_index, x=x, norm=norm)

        def message(self, x_j, norm):
            return norm.view(-1, 1) * x_j

    norm = torch.ones(LARGE.size(1))
    layer, = explain(lambda: Copy()(X, LARGE, norm)).values()
    assert layer.paths == [('message', 'fused, recognized')]


def hooked():
    conv = nn.SimpleConv()
    conv.register_message_forward_hook(lambda *_: None)
    return conv


@pytest.mark.parametrize('make, args, reason', [
    (nn.SimpleConv, (X, SMALL), 'too few edges'),
    (nn.SimpleConv, (X.repeat(500, 1), LARGE), 'too few edges for its nodes'),
    (nn.SimpleConv, (X[:, :3], LARGE), 'too few channels'),
    (nn.SimpleConv, (X.long(), LARGE), 'its features are integers'),
    (nn.SimpleConv, (X.to('meta'), LARGE.to('meta')),
     'the device is not the CPU, CUDA or MPS'),
    (nn.SimpleConv, (X, utils.to_torch_csr_tensor(LARGE)),
     'the edges are a sparse matrix or a sorted `EdgeIndex`'),
    (lambda: nn.SimpleConv('median'), (X, SMALL),
     'its aggregation has no fused form'),
    (hooked, (X, LARGE), 'has hooks on its messages'),
])  # yapf: disable
def test_the_reason_against_fusion(make, args, reason):
    layers = explain(lambda: make()(*args))
    assert layers['SimpleConv'].refused[0] == ('fused', reason)


def test_a_scatter_says_whether_it_is_ordered():
    pool = nn.MaxAggregation()
    assert explain(
        lambda: pool(X, LARGE[0, :50]))['MaxAggregation'].refused == [
            ('ordered', 'the deterministic flag is off')
        ]
    torch.use_deterministic_algorithms(True)
    try:
        layer = explain(lambda: pool(X, LARGE[0, :50]))['MaxAggregation']
    finally:
        torch.use_deterministic_algorithms(False)
    assert layer.paths == [('scatter', 'ordered')] and layer.backends


def test_a_compiled_model_is_explained_each_time():
    torch.compiler.reset()
    model = torch.compile(Net(), backend='aot_eager', fullgraph=True)
    model(X, LARGE)
    for _ in range(2):
        first, second = explain(lambda: model(X, LARGE)).values()
        assert first.layer.endswith('.first (SAGEConv)')
        assert first.paths == [('message', 'fused, compiled')
                               ] and first.backends
        assert second.refused == [('fused', NO_COPY)]


@pytest.mark.parametrize('call', [
    lambda: nn.SimpleConv()(X, SMALL),
    lambda: utils.scatter(X[:1], SMALL[0]),
])
def test_a_missing_back_end_is_named_on_any_graph(monkeypatch, call):
    monkeypatch.setitem(BACKENDS, 'native', Backend('not_installed'))
    monkeypatch.setattr(backend, 'kernels', 'native')
    with pytest.raises(ImportError, match="'native', but it is not installed"):
        call()


def test_the_command(tmp_path):
    (tmp_path / 'train.py').write_text(
        'import torch\n'
        'from torch_geometric.nn import GINConv\n'
        'GINConv(abs)(torch.ones(2, 16), torch.tensor([[0], [1]]))\n'
        'raise SystemExit(3)')
    result = subprocess.run([
        Path(sys.executable).with_name('pyg-stable'), 'run', '--paths',
        'train.py'
    ], cwd=tmp_path, text=True, capture_output=True)
    assert result.returncode == 3
    row = next(line for line in result.stderr.split('\n') if 'GINConv' in line)
    assert 'message: plain' in row and 'fused: too few edges' in row
