import pytest
import torch

from torch_geometric.data import Data
from torch_geometric.loader import LinkNeighborLoader, NeighborLoader

DATA = Data(edge_index=torch.arange(7).repeat(2, 1), num_nodes=7)


@pytest.mark.parametrize('cls', [NeighborLoader, LinkNeighborLoader])
def test_ranks_get_equal_shares_of_all_seeds(monkeypatch, cls):
    monkeypatch.setattr('torch.distributed.is_initialized', lambda: True)
    monkeypatch.setattr('torch.distributed.get_world_size', lambda: 3)
    epochs = [[], []]
    for rank in range(3):
        torch.manual_seed(rank)
        monkeypatch.setattr('torch.distributed.get_rank', lambda r=rank: r)
        loader = cls(DATA, [1], batch_size=2, shuffle=True, distributed=True)
        for seeds in epochs:
            batches = [batch.input_id.tolist() for batch in loader]
            assert list(map(len, batches)) == [2, 1]
            seeds += sum(batches, [])
    assert set(epochs[0]) == set(epochs[1]) == set(range(7))
    assert epochs[0] != epochs[1]


def test_the_group_comes_first(monkeypatch):
    monkeypatch.setenv('WORLD_SIZE', '2')
    with pytest.raises(RuntimeError, match='init_process_group'):
        NeighborLoader(DATA, [1], distributed=True)
