import torch

from torch_geometric import seed_everything
from torch_geometric.contrib.explain import PGMExplainer
from torch_geometric.explain import Explainer
from torch_geometric.testing import withPackage


class Model(torch.nn.Module):
    def forward(self, x, edge_index, node):
        return torch.tensor([[0., 1.]]) * x[node, 0] - torch.tensor([0., 1.])


@withPackage('pgmpy', 'pandas')
def test_it_finds_the_node_that_decides():
    seed_everything(0)
    config = dict(mode='multiclass_classification', task_level='graph',
                  return_type='raw')
    explainer = Explainer(Model(), PGMExplainer(perturbation_mode='zero'),
                          'model', config, node_mask_type='object')
    for width, node in [(3, 4), (1, 2)]:
        out = explainer(torch.full((6, width), 3.),
                        torch.zeros(2, 0).long(), node=node)
        assert out.node_mask[:, 0].nonzero().tolist() == [[node]]


def test_uniform_noise_changes_the_chosen_features_a_little():
    x = torch.tensor([[5., 5], [5, 5], [10, 10]])
    explainer = PGMExplainer(feature_index=[1], perturbation_mode='uniform')
    change = explainer._perturb_features_on_nodes(x, torch.tensor([0])) - x
    assert change.nonzero().tolist() == [[0, 1]] and change.abs().max() <= 0.5
