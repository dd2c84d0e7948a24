import pytest
import torch

from torch_geometric.sampler import NegativeSampling
from torch_geometric.sampler.neighbor_sampler import neg_sample


@pytest.mark.parametrize('weight', [None, torch.arange(100.0)])
def test_temporal_negatives_are_fair(weight):
    times = torch.tensor([1, 3, 60]).repeat(4000)
    sampling = NegativeSampling('binary', dst_weight=weight)
    drawn = neg_sample(times, sampling, 100, times, torch.arange(100), 'dst')
    for time in (1, 3, 60):
        odds = (torch.ones(100) if weight is None else weight)[:time + 1]
        shares = drawn[times == time].bincount(minlength=time + 1) / 4000
        assert torch.allclose(shares, odds / odds.sum(), atol=0.03)
