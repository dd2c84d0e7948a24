import pytest
import torch

import pyg_stable
from torch_geometric import nn

QUICK = ['precision/hub', 'precision/70,000 nodes']


class Faulty(torch.nn.Module):
    def __init__(self, fault):
        super().__init__()
        self.lin, self.fault = torch.nn.Linear(5, 5), fault

    def forward(self, x, edge_index):
        return self.fault(self, x, edge_index)


def test_a_sound_layer_passes_and_is_left_alone():
    conv, state = nn.GATConv(5, 3, edge_dim=2), torch.get_rng_state()
    report = pyg_stable.check_layer(conv, edge_dim=2, skip=QUICK)
    assert report and 'own graph' in str(report)
    assert conv.training and conv.bias.grad is None
    assert torch.get_rng_state().equal(state)


@pytest.mark.parametrize('case, fault', [
    ('precision/zero rows',
     lambda m, x, e: x / (x.norm(dim=1, keepdim=True) + 1e-12)),
    ('precision/near 300', lambda m, x, e: (x * x).sqrt()),
    ('precision/float64', lambda m, x, e: x.float()),
    ('precision/wide sums', lambda m, x, e: x.index_add(0, e[1], x[e[0]])),
    ('own graph/in a batch', lambda m, x, e: x - x.mean(0)),
    ('train equals eval/train', lambda m, x, e: x + m.training),
    ('odd graphs/no edges', lambda m, x, e: x / e.size(1)),
    ('any form/edge order', lambda m, x, e: x * e[0, :5].sum()),
    ('gradients/gradcheck', lambda m, x, e: x * x.detach()),
    ('repeatable/seed', lambda m, x, e: x + torch.empty_like(x)),
    ('repeatable/ordered operations', lambda m, x, e: x[e[0]]),
    ('inputs untouched/eval', lambda m, x, e: x.detach().mul_(2)),
])  # yapf: disable
def test_each_check_can_fail(case, fault):
    report = pyg_stable.check_layer(lambda: Faulty(fault), skip=QUICK)
    assert not report and case in report.failures
    assert case.partition('/')[2] in str(report)


def test_bad_arguments():
    with pytest.raises(ValueError, match="7 channels.*'in_channels'"):
        pyg_stable.check_layer(nn.GCNConv(5, 5), 7)
    with pytest.raises(ValueError, match="'speed'. Choose from"):
        pyg_stable.check_layer(nn.GCNConv(5, 5), skip=['speed'])
