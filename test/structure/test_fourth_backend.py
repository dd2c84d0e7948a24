"""A backend that is added with one line gets every operation."""
import importlib
import sys
import types

import torch

from torch_geometric import _ops, backend, nn, utils
from torch_geometric._ops.dispatch import backends
from torch_geometric._ops.operation import OPERATIONS
from torch_geometric.data import Data, InMemoryDataset
from torch_geometric.loader import DataLoader, NeighborLoader


def recording_backend(monkeypatch, reached):
    """Each of its kernels notes its name, and leaves the work to another."""
    def kernel(name):
        found = backends._kernel(backends.BACKENDS['reference'].package, name)
        run = found or OPERATIONS[name].plain
        return lambda **args: reached.add(name) or run(**args)

    for name in _ops.__all__:  # This declares the operations.
        getattr(_ops, name)
    modules = {'fourth': types.SimpleNamespace(why_refused=lambda call: None)}
    for name, subject in backends.SUBJECTS.items():
        module = modules.setdefault(f'fourth.{subject}',
                                    types.SimpleNamespace())
        setattr(module, name, kernel(name))
    for name, module in modules.items():
        module.__spec__ = importlib.machinery.ModuleSpec(name, None)
        monkeypatch.setitem(sys.modules, name, module)
    return 'fourth'


def test_every_operation_reaches_it(monkeypatch):
    reached = set()
    package = recording_backend(monkeypatch, reached)
    monkeypatch.setattr(backends, 'BACKENDS', {
        'fourth': backends.Backend(package),
        **backends.BACKENDS
    })
    monkeypatch.setattr(backend, 'use_fused_message_passing', True)
    monkeypatch.setattr(backend, 'use_extensions', False)
    torch.use_deterministic_algorithms(True)

    x, edges = torch.rand(9, 4, requires_grad=True), torch.randint(9, (2, 40))
    attr = torch.rand(40, 4, requires_grad=True)
    backwards = dict(flow='target_to_source')  # It is fused step by step.
    for out in [
            nn.GCNConv(4, 4)(x, edges),
            nn.GATConv(4, 4)(x, edges),
            nn.GATConv(4, 4, **backwards)(x, edges),
            nn.GATv2Conv(4, 4, **backwards)(x, edges),
            nn.GINEConv(torch.nn.Identity())(x, edges, attr),
            nn.GINEConv(torch.nn.Identity(), aggr='mean')(x, edges, attr),
            nn.RGCNConv(4, 4, 2)(x, edges, edges[0] % 2),
            nn.SplineConv(4, 4, 4, 2)(x, edges, attr),
            utils.scatter(attr, edges[0], reduce='max'),
            utils.scatter(attr, edges[0], reduce='mean'),
            _ops.first_extreme(attr, edges[0], 9, 'max')[0],
    ]:
        out.sum().backward()
    torch.use_deterministic_algorithms(False)
    wide = attr.repeat(1, 32)
    (nn.VarAggregation()(wide, edges[0]) +
     nn.MaxAggregation()(wide, edges[0])).sum().backward()
    nn.knn_graph(x, 2), nn.fps(x), nn.graclus(edges)
    nn.Node2Vec(edges, 2, 2, 2, num_nodes=9).pos_sample(torch.arange(9))
    list(NeighborLoader(Data(x=x, edge_index=edges), [2]))
    stored = InMemoryDataset()
    stored.data, stored.slices = stored.collate([Data(x.detach())] * 2)
    list(DataLoader(stored))
    monkeypatch.setattr(  # Some builds of PyTorch draw in another way.
        'torch_geometric._ops.sampling.dropout._draws_as_pytorch', lambda: 1)
    _ops.dropout_by_kernel(torch.ones(2**17), 0.5)

    assert reached == set(backends.SUBJECTS) and len(reached) == 37
