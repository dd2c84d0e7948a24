from typing import Optional

import pytest
import torch
from torch import Tensor

from torch_geometric.nn import GATConv, GATv2Conv
from torch_geometric.testing import has_package, withCUDA
from torch_geometric.typing import Adj, SparseTensor

# Sorted by target, as a transposed adjacency is. Nodes 1 and 2 have a loop.
EDGE_INDEX = torch.tensor([[1, 3, 0, 1, 3, 2, 0], [0, 0, 1, 1, 1, 2, 3]])

withLayer = pytest.mark.parametrize('layer', [GATConv, GATv2Conv])
withLayout = pytest.mark.parametrize('layout', [
    'coo',
    'csr',
    pytest.param(
        'torch_sparse', marks=pytest.mark.skipif(
            not has_package('torch_sparse'), reason="Needs torch_sparse")),
])


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


def adjacency(layout, edge_index, values=None, size=(4, 4)):
    col, row = edge_index
    if layout == 'torch_sparse':
        return SparseTensor(row=row, col=col, value=values, sparse_sizes=size)
    if values is None:
        values = torch.ones(row.numel(), device=row.device)
    size = size + values.shape[1:]
    if layout == 'coo':
        return torch.sparse_coo_tensor(edge_index.flip(0), values, size)
    ptr = torch.searchsorted(row.contiguous(),
                             torch.arange(size[0] + 1, device=row.device))
    return torch.sparse_csr_tensor(ptr, col.contiguous(), values, size)


@withCUDA
@withLayer
@withLayout
@pytest.mark.parametrize('as_values', [False, True])
@pytest.mark.parametrize('shape', [(7, ), (7, 3)])
@pytest.mark.parametrize('options', [
    dict(fill_value='mean'),
    dict(fill_value=0.5),
    dict(fill_value=torch.tensor(2.0)),
    dict(add_self_loops=False),
])
def test_sparse_features_match_edge_index(device, layer, layout, as_values,
                                          shape, options):
    conv = layer(5, 6, heads=2, edge_dim=[1, 3][len(shape) - 1], **options)
    conv, edge_index = conv.to(device), EDGE_INDEX.to(device)
    x = torch.randn(4, 5, device=device, requires_grad=True)
    edge_attr = torch.randn(shape, device=device, requires_grad=True)

    if as_values:
        out = conv(x, adjacency(layout, edge_index, edge_attr))
    else:
        out = conv(x, adjacency(layout, edge_index), edge_attr)
    expected = conv(x, edge_index, edge_attr)

    inputs = [x, edge_attr, conv.lin_edge.weight]
    torch.testing.assert_close(out, expected)
    torch.testing.assert_close(
        torch.autograd.grad(out.square().sum(), inputs),
        torch.autograd.grad(expected.square().sum(), inputs))


@withLayer
@withLayout
@pytest.mark.parametrize('size', [(4, 6), (6, 4)])
def test_sparse_features_on_bipartite_multigraphs(layer, layout, size):
    last = torch.tensor([[size[1] - 1] * 2, [size[0] - 1] * 2])
    edge_index = torch.cat([EDGE_INDEX, last], dim=1)
    x = torch.randn(size[1], 5), torch.randn(size[0], 2)
    conv, edge_attr = layer((5, 2), 6, edge_dim=3), torch.randn(9, 3)
    out = conv(x, adjacency(layout, edge_index, size=size), edge_attr)
    torch.testing.assert_close(out, conv(x, edge_index, edge_attr))


@withLayer
@pytest.mark.parametrize('layout', ['coo', 'csr'])
def test_edge_attr_follows_the_stored_order_after_a_transpose(layer, layout):
    conv, x, edge_attr = layer(5, 6,
                               edge_dim=3), torch.randn(4,
                                                        5), torch.randn(7, 3)
    adj_t = adjacency(layout, EDGE_INDEX).t()
    torch.testing.assert_close(conv(x, adj_t, edge_attr),
                               conv(x, EDGE_INDEX.flip(0), edge_attr))
    assert layout != 'coo' or not adj_t.is_coalesced()


@withLayer
@withLayout
def test_sparse_attention_weights(layer, layout):
    conv, x = layer(5, 6, heads=2, edge_dim=3), torch.randn(4, 5)
    edge_attr = torch.randn(7, 3)
    _, ((col, row), alpha) = conv(x, EDGE_INDEX, edge_attr,
                                  return_attention_weights=True)
    expected = torch.zeros(4, 4, 2).index_put((row, col), alpha)

    _, weights = conv(x, adjacency(layout, EDGE_INDEX, edge_attr),
                      return_attention_weights=True)
    weights = weights if layout == 'torch_sparse' else weights[0]
    torch.testing.assert_close(weights.to_dense(), expected)


@withLayer
@withLayout
def test_sparse_adjacency_without_or_with_wrong_features(layer, layout):
    conv, x = layer(5, 6, edge_dim=3), torch.randn(4, 5)
    adj_t = adjacency(layout, EDGE_INDEX)
    torch.testing.assert_close(conv(x, adj_t), conv(x, EDGE_INDEX))
    with pytest.raises(ValueError, match="8 rows, but .* stores 7 edges"):
        conv(x, adj_t, torch.randn(8, 3))


class Model(torch.nn.Module):
    def __init__(self, conv):
        super().__init__()
        self.conv = conv

    def forward(self, x: Tensor, adj: Adj, attr: Optional[Tensor]) -> Tensor:
        return self.conv(x, adj, attr)


@withLayer
@withLayout
@pytest.mark.skipif(not hasattr(torch.jit, 'script'),
                    reason='needs TorchScript')
def test_sparse_features_when_scripted(layer, layout):
    model = Model(layer(5, 6, edge_dim=3))
    x, edge_attr = torch.randn(4, 5), torch.randn(7, 3)
    out = torch.jit.script(model)(x, adjacency(layout, EDGE_INDEX), edge_attr)
    torch.testing.assert_close(out, model(x, EDGE_INDEX, edge_attr))


@withLayer
@withLayout
def test_one_row_of_features_is_shared(layer, layout):
    conv = layer(2, 2, edge_dim=3, add_self_loops=False)
    x, row = torch.randn(4, 2), torch.randn(1, 3)
    torch.testing.assert_close(conv(x, adjacency(layout, EDGE_INDEX), row),
                               conv(x, EDGE_INDEX, row.expand(7, 3)))
