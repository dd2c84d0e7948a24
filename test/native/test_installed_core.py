"""What a wheel must do on each platform. `cibuildwheel` runs this too."""
import pytest
import torch

from torch_geometric import _ops, backend, nn
from torch_geometric.data import Data
from torch_geometric.loader import NeighborLoader
from torch_geometric.nn import Node2Vec, fps, graclus, knn_graph


def results():
    torch.manual_seed(0)
    pos = torch.rand(3000, 3)
    edge_index = knn_graph(pos, 8)
    data = Data(pos=pos, edge_index=edge_index, weight=torch.rand(24_000))
    loader = NeighborLoader(data, [4, 3], batch_size=64, weight_attr='weight')
    walker = Node2Vec(edge_index, 1, walk_length=5, context_size=5, p=4, q=0.5)
    return [
        edge_index,
        fps(pos, ratio=0.1),
        graclus(edge_index, data.weight),
        next(iter(loader)).e_id,
        walker.pos_sample(torch.arange(100)),
    ]


def test_the_core_gives_what_the_reference_gives(monkeypatch):
    monkeypatch.setattr(backend, 'use_extensions', False)
    found = []
    for kernels in ('native', 'reference'):
        monkeypatch.setattr(backend, 'kernels', kernels)
        found.append(results())
    assert all(map(torch.equal, *found))


def test_layers_give_what_they_give_on_the_reference(monkeypatch):
    torch.manual_seed(0)
    x = torch.randn(90, 36, requires_grad=True)
    edge_index, attr = torch.randint(90, (2, 2000)), torch.randn(2000, 3)
    for layer, *rest in [
        (nn.GCNConv(36, 70), ),
        (nn.GATConv(36, 8, 4, edge_dim=3), attr),
        (nn.GATv2Conv(36, 16, 5), ),
        (nn.TransformerConv(36, 32, 2, edge_dim=3), attr),
        (nn.GENConv(36, 36, ['softmax', 'max'], norm=None), ),
        (nn.RGCNConv(36, 9, 3), torch.randint(3, (2000, ))),
    ]:
        found = []
        for kernels in ('native', 'reference'):
            monkeypatch.setattr(backend, 'kernels', kernels)
            out = layer(x, edge_index, *rest)
            found.append([out, *torch.autograd.grad(out.sin().sum(), x)])
        torch.testing.assert_close(*found, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize('dtype', [torch.float32, torch.float64])
@pytest.mark.parametrize('layer, is_weighted', [
    (nn.SimpleConv('sum'), False),
    (nn.SimpleConv('mean'), False),
    (nn.SimpleConv('sum'), True),
    (nn.LGConv(), False),
])
@pytest.mark.parametrize('threads', [1, 2, 3])
def test_a_sum_in_slices_has_the_bits_of_its_parts(layer, is_weighted, dtype,
                                                   threads):
    torch.set_num_threads(threads)
    x = torch.randn(4200, 150, dtype=dtype)  # More than the cache holds.
    edge_index = torch.randint(4199, (2, 110_000))
    weight = torch.rand(110_000, dtype=dtype) if is_weighted else None
    parts = [layer(part, edge_index, weight) for part in x.split(30, dim=1)]
    assert layer(x, edge_index, weight).equal(torch.cat(parts, dim=1))


@pytest.mark.parametrize('name, arguments', {
    'walk': 'Tensor ptr, Tensor index, Tensor starts, int length, float p, '
            'float q, Tensor key',
    'match': 'Tensor ptr, Tensor index, Tensor? weight, Tensor order',
    'find_neighbors': 'Tensor points, Tensor? queries, Tensor? batch, '
                      'Tensor? query_batch, int limit, float? radius, '
                      'bool cosine, bool skips_itself, SymInt? batch_size',
    'sample_farthest': 'Tensor points, Tensor? batch, float ratio, '
                       'Tensor? key, SymInt? batch_size',
    'spline_rows': 'Tensor x, Tensor weight, Tensor basis, Tensor index',
    'spline_weights': 'Tensor x, Tensor y, Tensor basis, Tensor index, '
                      'SymInt size',
    'spline_basis': 'Tensor x, Tensor weight, Tensor y, Tensor index',
}.items())  # yapf: disable
def test_stored_graphs_find_their_operations(name, arguments):
    assert all(hasattr(_ops, name) for name in _ops.__all__)
    schema = getattr(torch.ops.torch_geometric, name).default._schema
    assert str(schema).endswith(f'{name}({arguments}) -> Tensor')
