import torch

from torch_geometric.explain import Explainer, GraphMaskExplainer
from torch_geometric.nn import GCNConv


def test_it_finds_the_edge_and_the_feature_that_decide():
    torch.manual_seed(0)
    conv = GCNConv(3, 2, normalize=False)
    conv.lin.weight.data = torch.tensor([[0., 0, 0], [1, 0, 0]])
    conv.bias.data = torch.tensor([2., 0])
    x, edges = torch.zeros(5, 3), torch.tensor([[1, 2, 3, 4], [0, 0, 0, 0]])
    x[3, 0] = 8
    config = dict(mode='multiclass_classification', task_level='node',
                  return_type='raw')
    out = Explainer(conv, GraphMaskExplainer(1, 200, log=False), 'model',
                    config, 'attributes', 'object')(x, edges, index=0)
    assert out.edge_mask.tolist() == [0, 0, 1, 0]
    assert (out.node_mask > 0.5).nonzero().tolist() == [[3, 0]]
