import torch

from torch_geometric.explain import DummyExplainer, Explainer, metric
from torch_geometric.nn import SimpleConv
from torch_geometric.testing import withPackage


def test_fidelity_with_labels_in_a_column():
    x, edges = torch.tensor([[1.], [1.], [-1.]]), torch.arange(3).repeat(2, 1)
    config = dict(mode='binary_classification', task_level='node',
                  return_type='raw')
    explainer = Explainer(SimpleConv(), DummyExplainer(), 'phenomenon', config,
                          edge_mask_type='object')
    explanation = explainer(x, edges, target=torch.tensor([[1], [2], [2]]))
    explanation.edge_mask = torch.tensor([1., 0., 0.])
    # Only the first node is ever right, and it needs its edge.
    assert torch.allclose(
        torch.tensor(metric.fidelity(explainer, explanation)),
        torch.tensor([1 / 3, 0]))


@withPackage('torchmetrics')
def test_a_score_above_one_moves_no_threshold():
    scores, truth = torch.tensor([2., 0.1, 0.2]), torch.tensor([1., 0., 0.])
    assert metric.groundtruth_metrics(scores, truth, 'accuracy') == 1
