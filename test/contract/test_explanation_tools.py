"""Metrics of explanations, attacks and summaries, by hand calculation."""
import copy
import math

import pytest
import torch
from explainer_checks import STAR, Planted, X

from torch_geometric import explain, nn
from torch_geometric.contrib.nn import GRBCDAttack, PRBCDAttack
from torch_geometric.explain import metric

CONFIG = dict(mode='multiclass_classification', task_level='node',
              return_type='raw')


def explained(mask):
    explainer = explain.Explainer(Planted(), explain.DummyExplainer(), 'model',
                                  CONFIG, edge_mask_type='object')
    explanation = explainer(X, STAR, index=0)
    explanation.edge_mask = torch.tensor(mask)
    return explainer, explanation


def test_the_right_and_the_wrong_edge():
    right, wrong = explained([0., 0, 1, 0]), explained([1., 1, 0, 1])
    assert metric.fidelity(*right) == (1, 0)
    assert metric.fidelity(*wrong) == (0, 1)
    assert metric.unfaithfulness(*right) == pytest.approx(0, abs=1e-6)

    signal = 8 * math.exp(4) / (math.exp(4) + 4)
    p, q = torch.tensor([[2, signal], [2, 0]]).softmax(dim=1)
    expected = 1 - math.exp(-(p * (p / q).log()).sum())
    assert metric.unfaithfulness(*wrong) == pytest.approx(expected, abs=1e-4)


def test_scores_of_scores():
    pos, neg = torch.tensor([0.5, 1]), torch.tensor([0., 0.5])
    assert metric.characterization_score(pos, neg).tolist() == pytest.approx(
        [2 / 3, 2 / 3])
    assert metric.fidelity_curve_auc(pos, neg, torch.tensor([0., 2])) == 2.5


def test_a_ground_truth():
    pytest.importorskip('torchmetrics')
    out = metric.groundtruth_metrics(torch.tensor([0.9, 0.6, 0.6, 0.1]),
                                     torch.tensor([1., 1, 0, 0]))
    assert out == pytest.approx((3 / 4, 1, 2 / 3, 4 / 5, 7 / 8))


@pytest.mark.parametrize('kind, value, expected', [
    ('hard', 0.3, [0, 1, 1, 0]),
    ('topk', 1, [0, 0, 1, 0]),
    ('topk_hard', 3, [1, 1, 1, 0]),
])
def test_thresholds(kind, value, expected):
    _, explanation = explained([0.25, 0.5, 1, 0])
    out = explanation.threshold(explain.ThresholdConfig(kind, value))
    assert out.edge_mask.tolist() == expected


@pytest.mark.parametrize('cls', [PRBCDAttack, GRBCDAttack])
def test_an_attack_cuts_the_edge_that_matters(cls):
    model = nn.GraphConv(2, 2)
    model.lin_root.weight.data.zero_()
    model.lin_rel.weight.data = torch.tensor([[0., 0], [1, 0]])
    model.lin_rel.bias.data = torch.tensor([1., 0])
    twin, edges = copy.deepcopy(model), torch.cat([STAR, STAR.flip(0)], dim=1)
    _, flipped = cls(model, 100, epochs=5,
                     log=False).attack(X, edges,
                                       torch.ones(5).long(), 1,
                                       torch.tensor([0]))
    assert sorted(flipped.view(-1).tolist()) == [0, 3]
    torch.testing.assert_close(model.state_dict(), twin.state_dict())
    assert model.training and model.lin_rel.weight.grad is None


def test_a_summary_leaves_the_model_alone():
    model = Planted()
    model.conv.eval()
    assert '[5, 2]' in nn.summary(model, X, STAR)
    assert model.norm.training and not model.conv.training
    assert not model.norm.running_mean.any()


@pytest.mark.parametrize('cls', [PRBCDAttack, GRBCDAttack])
@pytest.mark.parametrize('loss',
                         ['margin', 'prob_margin', 'tanh_margin', 'masked'])
def test_the_loss_of_an_attack(cls, loss):
    # The first node is classified correctly, and the last is not attacked.
    p = torch.tensor([[0.5, 0.3, 0.2], [0.1, 0.2, 0.7], [0.1, 0.8, 0.1]])
    true, rival = torch.tensor([0.5, 0.2]), torch.tensor([0.3, 0.7])
    expected = {
        'margin': (rival / true).log(),
        'prob_margin': rival - true,
        'tanh_margin': (rival / true).log().tanh(),
        'masked': -true[0].log(),
    }[loss].mean()
    attack = cls(nn.GraphConv(2, 3), 10, loss=loss)
    out = attack.loss(p.log(), torch.tensor([0, 1, 1]), torch.tensor([0, 1]))
    torch.testing.assert_close(out, expected)
