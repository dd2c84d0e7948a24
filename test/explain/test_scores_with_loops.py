import pytest
import torch

from torch_geometric.explain import AttentionExplainer, Explainer
from torch_geometric.nn import GATConv, GCNConv, SimpleConv

CONFIG = dict(mode='regression', task_level='node', return_type='raw')
EDGES = torch.tensor([[2, 0, 0, 1, 1, 1, 2], [2, 1, 0, 0, 1, 2, 1]])


def explainer(conv):
    return Explainer(conv, AttentionExplainer(), 'model', CONFIG,
                     edge_mask_type='object')


@pytest.mark.parametrize('edges', [EDGES, EDGES[:, 1:], EDGES[:, [1, 4]]])
@pytest.mark.parametrize('conv', [
    GCNConv(3, 3),
    GATConv(3, 3),
    SimpleConv(),
    SimpleConv(combine_root='self_loop')
])
def test_a_zero_silences_its_own_edge(conv, edges):
    x = torch.eye(3)
    if hasattr(conv, 'lin'):
        conv.lin.weight.data = x.clone()
    for i, edge in enumerate(edges.t().tolist()):
        mask = (torch.arange(edges.size(1)) != i).float()
        out = explainer(conv).get_masked_prediction(x, edges, None, mask)
        changed = (out - conv(x, edges)).abs() > 1e-5
        assert changed.t().nonzero().tolist() == [edge]


@pytest.mark.parametrize('edges', [EDGES, EDGES[:, 1:]])
def test_attention_belongs_to_its_own_edge(edges):
    conv, x = GATConv(3, 3, bias=False), torch.eye(3)
    conv.lin.weight.data = x.clone()
    expected = conv(x, edges)[edges[1], edges[0]]
    assert torch.allclose(explainer(conv)(x, edges).edge_mask, expected)
