import pytest
import torch

from torch_geometric.corrections import set_corrected_results
from torch_geometric.nn import ASAPooling, SAGPooling


@pytest.mark.parametrize('cls', [SAGPooling, ASAPooling])
def test_the_sign_of_the_weight_does_not_pick_the_nodes(cls, monkeypatch):
    monkeypatch.setattr('torch_geometric.corrections._warned', set())
    with pytest.warns(UserWarning, match='lowest scores'):
        default = cls(1)
    with set_corrected_results(True):
        pool = cls(1)

    scores = torch.tensor([0.1, 0.9, -0.5, 0.6])
    for layer, kept in [(pool, [1, 3]), (default, [2, 0])]:
        layer.select.weight.data.fill_(-1)
        assert layer.select(scores).node_index.tolist() == kept
