import pytest
import torch

from torch_geometric import metrics as M


def score(metric, ranking, labels=((), ()), weight=None):
    metric.update(torch.tensor(ranking),
                  torch.tensor(labels).long(), weight and torch.tensor(weight))
    return pytest.approx(float(metric.compute()))


def test_a_filler_is_no_item():
    assert score(M.LinkPredRecall(2), [[0, 1], [2, -1]], [[0, 1], [5, 3]]) == 0
    assert score(M.LinkPredRecall(1), [[0]], [[0, 0], [0, -1]]) == 1
    assert score(M.LinkPredCoverage(2, 4), [[0, -1]]) == 1 / 4
    assert score(M.LinkPredDiversity(2, torch.zeros(3)), [[0, -1]]) == 1
    assert score(M.LinkPredAveragePopularity(2, torch.tensor([1, 9])),
                 [[0, -1], [-1, -1]]) == 1
    assert score(M.LinkPredPersonalization(2), [[0, -1], [1, -1]]) == 1


def test_a_repeat_counts_once():
    labels = [[0, 0, 0], [4, 7, 7]]
    assert score(M.LinkPredRecall(2), [[4, 7]], labels) == 1
    assert score(M.LinkPredRecall(2), [[4, 4]], labels) == 1 / 2
    assert score(M.LinkPredRecall(1, True), [[7]], labels, [1, 2, 3]) == 3 / 4


def test_small_cases():
    assert score(M.LinkPredRecall(1, True), [[7]], [[0], [7]], [1e-9]) == 1
    assert score(M.LinkPredDiversity(1, torch.zeros(3)), [[0]]) == 1
    assert score(M.LinkPredPersonalization(2), [[0, 1]]) == 0
