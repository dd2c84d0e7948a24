import pytest
import torch

from torch_geometric import metrics as M

RANKING = torch.tensor([[1]])


def test_compute_between_updates():
    metrics = M.LinkPredMetricCollection({'recall': M.LinkPredRecall(1)})
    for item, expected in [(1, 1), (0, 0.5)]:
        metrics.update(RANKING, torch.tensor([[0], [item]]))
        assert metrics.compute() == {'recall': expected}


def test_weights_do_not_reach_a_plain_metric():
    metrics = M.LinkPredMetricCollection({'recall': M.LinkPredRecall(1)})
    metrics.update(RANKING, torch.tensor([[0, 0], [0, 1]]),
                   torch.tensor([0.0, 1.0]))
    assert metrics.compute() == {'recall': 0.5}


def test_two_metrics_of_one_name():
    with pytest.raises(ValueError, match='same name'):
        M.LinkPredMetricCollection(
            [M.LinkPredDiversity(2, torch.arange(n)) for n in (2, 3)])
