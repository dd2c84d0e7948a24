import torch

from torch_geometric.explain import CaptumExplainer, Explainer
from torch_geometric.testing import withPackage


class Model(torch.nn.Module):
    def forward(self, x, edge_index, shift=0, scale=1):
        return x * scale + shift


@withPackage('captum')
def test_a_keyword_reaches_its_argument():
    config = dict(mode='regression', task_level='node', return_type='raw')
    explainer = Explainer(Model(), CaptumExplainer('Saliency'), 'model',
                          config, node_mask_type='attributes')
    out = explainer(torch.ones(1, 1), torch.tensor([[0], [0]]), scale=5)
    assert out.node_mask.item() == 5
