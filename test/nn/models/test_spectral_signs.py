import torch

from torch_geometric.nn import SignedGCN
from torch_geometric.testing import withPackage


@withPackage('sklearn')
def test_edges_in_both_directions():
    adj = torch.tensor([[0., 1, 1, 0], [1, 0, 1, 0], [1, 1, 0, -1],
                        [0, 0, -1, 0]])
    out = SignedGCN(1, 4, 1).create_spectral_features((adj > 0).nonzero().t(),
                                                      (adj < 0).nonzero().t())
    expected = torch.linalg.svd(adj).Vh[0]
    assert torch.allclose(out.view(-1).abs(), expected.abs(), atol=1e-4)
