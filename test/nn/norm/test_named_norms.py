import pytest
import torch

from torch_geometric.corrections import set_corrected_results
from torch_geometric.nn import GCN, MLP, GPSConv


@pytest.mark.parametrize('make', [
    lambda **kwargs: GCN(4, 16, 2, **kwargs).norms[0],
    lambda **kwargs: MLP([4, 16, 4], **kwargs).norms[0],
    lambda **kwargs: GPSConv(16, None, **kwargs).norm1,
])
def test_channels_are_no_scale(make, monkeypatch):
    monkeypatch.setattr('torch_geometric.corrections._warned', set())
    with pytest.warns(UserWarning, match='set_corrected_results'):
        assert make(norm='pair_norm').scale == 16
    with set_corrected_results(True):
        out = make(norm='pair_norm')(torch.randn(6, 16))
    assert out.square().sum(1).mean().item() == pytest.approx(1, abs=1e-3)
    assert make(norm='pair_norm', norm_kwargs={'scale': 2}).scale == 2
    assert make(norm='graph_size_norm')(torch.ones(4, 1)).mean() == 0.5
