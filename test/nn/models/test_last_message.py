import pytest
import torch

import torch_geometric.typing
from torch_geometric.nn.models.tgn import LastAggregator, LastNeighborLoader


@pytest.mark.parametrize('dim_size', [3, 9])
def test_no_message_gives_zeros_and_the_first_tie_wins(monkeypatch, dim_size):
    monkeypatch.setattr(torch_geometric.typing, 'WITH_TORCH_SCATTER', False)
    monkeypatch.setattr(torch_geometric.typing, 'WITH_COMPILED_SCATTER', False,
                        raising=False)
    out = LastAggregator()(torch.tensor([[1.], [2], [3], [4]]),
                           torch.tensor([0, 0, 2, 2]),
                           torch.tensor([10, 20, 30, 30]), dim_size)
    assert out.view(-1).tolist() == [2, 0, 3] + [0] * (dim_size - 3)


def test_a_busy_node_keeps_its_last_neighbors():
    torch.manual_seed(0)
    src = torch.randint(5, (200, ))
    dst = (src + torch.randint(1, 5, (200, ))) % 5
    loader = LastNeighborLoader(5, size=3)
    loader.insert(src, dst)
    for node in range(5):
        events = ((src == node) | (dst == node)).nonzero().view(-1)
        assert loader(torch.tensor([node]))[2].equal(events[-3:].flip(0))
