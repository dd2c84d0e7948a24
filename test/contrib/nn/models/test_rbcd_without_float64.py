import pytest
import torch

from torch_geometric.contrib.nn import GRBCDAttack, PRBCDAttack
from torch_geometric.nn import GCN
from torch_geometric.testing import withDevice


class without_float64(torch.overrides.TorchFunctionMode):
    def __torch_function__(self, func, types, args=(), kwargs=None):
        out = func(*args, **kwargs or {})
        assert getattr(out, 'dtype', None) != torch.float64, func
        return out


@withDevice
@pytest.mark.parametrize('n', [1, 2, 3, 50])
def test_every_pair_is_found(device, n):
    expected = torch.triu_indices(n, n, offset=1)
    with without_float64():
        out = PRBCDAttack._linear_to_triu_idx(
            n, torch.arange(expected.size(1), device=device))
    assert out.tolist() == expected.tolist()


@withDevice
def test_row_ends_are_exact_on_a_large_graph(device):
    n = 3_000_000
    total = n * (n - 1) // 2
    index = torch.tensor([n - 2, n - 1, total - 2, total - 1], device=device)
    with without_float64():
        out = PRBCDAttack._linear_to_triu_idx(n, index)
    assert out.t().tolist() == [[0, n - 1], [1, 2], [n - 3, n - 1],
                                [n - 2, n - 1]]


@pytest.mark.parametrize('attack', [PRBCDAttack, GRBCDAttack])
def test_attack_makes_no_float64(attack):
    torch.manual_seed(0)
    nodes = torch.arange(10)
    ring = torch.stack([nodes, nodes.roll(1)])
    attack = attack(GCN(3, 2, num_layers=1), block_size=20, epochs=2,
                    log=False)
    with without_float64():
        _, flipped = attack.attack(torch.randn(10, 3),
                                   torch.cat([ring, ring.flip(0)], dim=1),
                                   nodes % 2, budget=2)
    assert flipped.size(0) == 2 and flipped.size(1) <= 2
