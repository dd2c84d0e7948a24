import pytest
import torch

from torch_geometric.explain import (
    AttentionExplainer,
    CaptumExplainer,
    DummyExplainer,
    Explainer,
    GNNExplainer,
    PGExplainer,
)
from torch_geometric.nn import APPNP, GATConv, SimpleConv, to_hetero
from torch_geometric.testing import withPackage

CONFIG = dict(mode='regression', task_level='node', return_type='raw')

pytestmark = pytest.mark.filterwarnings('ignore::UserWarning')


class Layers(torch.nn.ModuleList):
    def forward(self, x, edge_index):
        for conv in self:
            x = conv(x, edge_index)
        return x


class Model(torch.nn.Module):
    def __init__(self, convs, x, edges):
        super().__init__()
        self.gnn = to_hetero(Layers(convs), (list(x), list(edges)))

    def forward(self, x, edge_index):
        return self.gnn(x, edge_index)['v']


def explainer(algorithm, *args):
    return Explainer(Model(*args), algorithm, 'model', CONFIG,
                     edge_mask_type='object')


def attention():
    return GATConv(1, 1, add_self_loops=False)


@pytest.mark.parametrize('names', [('cites', 'rev_cites'), ('a-b', 'a/b')])
def test_each_relation_has_its_own_scores(names):
    x = {'v': torch.ones(3, 1)}
    first, second = (('v', name, 'v') for name in names)
    edges = {first: torch.tensor([[1, 2], [0, 0]])}
    edges[second] = edges[first].flip(0)
    out = explainer(AttentionExplainer(), [attention()], x, edges)(x, edges)
    assert out[first].edge_mask.tolist() == [0.5, 0.5]
    assert out[second].edge_mask.tolist() == [1, 1]

    masks = {first: torch.tensor([0., 1.]), second: torch.tensor([1., 0.])}
    out = explainer(DummyExplainer(), [SimpleConv()], x,
                    edges).get_masked_prediction(x, edges, None, masks)
    assert out.view(-1).tolist() == [1, 1, 0]


def test_a_path_through_another_type():
    x = {'v': torch.ones(4, 1), 'u': torch.ones(4, 1)}
    edges = {
        ('u', 'to', 'v'): torch.tensor([[1], [0]]),
        ('v', 'to', 'u'): torch.tensor([[2, 3], [1, 3]]),
    }
    convs = [attention(), attention()]
    out = explainer(AttentionExplainer(), convs, x, edges)(x, edges, index=0)
    assert out['v', 'to', 'u'].edge_mask.tolist() == [1, 0]


def test_a_layer_of_several_hops():
    x, edges = torch.ones(4, 1), torch.tensor([[1, 2, 3], [0, 1, 2]])
    model, algorithm = APPNP(2, 0.1), PGExplainer(0)
    out = Explainer(model, algorithm, 'phenomenon', CONFIG,
                    edge_mask_type='object')(x, edges, target=x, index=0)
    assert (out.edge_mask > 0).tolist() == [True, True, False]


def test_a_relation_without_edges():
    x = {'v': torch.ones(2, 1)}
    edges = {('v', 'to', 'v'): torch.tensor([[1], [0]])}
    edges['v', 'no', 'v'] = torch.empty(2, 0, dtype=torch.long)
    out = explainer(GNNExplainer(2), [SimpleConv()], x, edges)(x, edges)
    assert out['v', 'no', 'v'].edge_mask.shape == (0, )


@withPackage('captum')
def test_captum_gives_the_gradient_of_each_edge():
    x = {'v': torch.tensor([[2.], [3.]])}
    edges = {('v', 'to', 'v'): torch.tensor([[0, 1], [0, 0]])}
    out = explainer(CaptumExplainer('Saliency'), [SimpleConv()], x,
                    edges)(x, edges, index=0)
    assert out['v', 'to', 'v'].edge_mask.tolist() == [2, 3]
