import math

import pytest
import torch

import torch_geometric
from torch_geometric._ops import first_extreme, stable_order


@pytest.mark.parametrize('kernels', [None, 'reference'])
@pytest.mark.parametrize('reduce', ['max', 'min'])
def test_the_first_extreme_of_each_group(monkeypatch, kernels, reduce):
    monkeypatch.setattr(torch_geometric.backend, 'kernels', kernels)
    torch.manual_seed(0)
    x = torch.randint(-3, 4, (9, 19)).float()
    x[torch.rand_like(x) < 0.2] = math.nan
    source, target = torch.randint(9, (2, 40))
    weight = torch.randint(1, 3, (40, 1)).float()
    out, first = first_extreme(x, target, 10, reduce, source, weight)

    sign = -1 if reduce == 'max' else 1
    for channel, values in enumerate((x[source] * weight).t().tolist()):
        for group in range(10):
            value, edge = min(
                ((sign * value, edge) for edge, value in enumerate(values)
                 if target[edge] == group and not math.isnan(value)),
                default=(0, 40))
            assert out[group, channel] == sign * value
            assert first[group, channel] == edge


def test_a_stable_order():
    index = torch.tensor([2, 0, 2, 1, 0])
    assert stable_order(index, 3).tolist() == [1, 4, 3, 0, 2]
