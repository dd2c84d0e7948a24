import pytest
import torch

from torch_geometric.nn import APPNP
from torch_geometric.utils import to_torch_csr_tensor


@pytest.mark.parametrize('is_sparse', [False, True])
def test_each_step_drops_from_all_edges(is_sparse):
    torch.manual_seed(0)
    edges = torch.arange(8000).repeat(2, 1)
    edges = to_torch_csr_tensor(edges) if is_sparse else edges
    out = APPNP(3, 0., dropout=0.5, normalize=False)(torch.ones(8000, 1),
                                                     edges)
    assert out.unique().tolist() == [0, 8]
    assert abs((out > 0).float().mean() - 0.5**3) < 0.02
