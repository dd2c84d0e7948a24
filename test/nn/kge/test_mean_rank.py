import pytest
import torch

from torch_geometric import corrections
from torch_geometric.nn import DistMult


def mean_rank(mode):
    with corrections.set_corrected_results(mode):
        model = DistMult(3, 1, 1)
        model.node_emb.weight.data = torch.tensor([[3.0], [2], [1]])
        model.rel_emb.weight.data.fill_(1)
        zeros = torch.tensor([0, 0])
        return model.test(zeros, zeros, torch.tensor([0, 2]), 3, log=False)[0]


def test_ranks_count_from_one_on_request(monkeypatch):
    monkeypatch.setattr(corrections, '_warned', set())
    assert (mean_rank(True), mean_rank(False)) == (2, 1)
    with pytest.warns(UserWarning, match='set_corrected_results'):
        assert mean_rank(None) == 1
