import pytest
import torch

from torch_geometric import corrections
from torch_geometric.nn import GATConv, GATv2Conv


@pytest.mark.parametrize('cls', [GATConv, GATv2Conv])
def test_only_the_mode_stock_ignores_scalar_values(cls):
    torch.manual_seed(0)
    x, adj = torch.randn(3, 2), torch.arange(1.0, 10).view(3, 3).to_sparse()
    edges = adj.indices().flip(0)

    conv = cls(2, 2, edge_dim=1)
    torch.testing.assert_close(conv(x, adj), conv(x, edges, adj.values()))
    with corrections.set_corrected_results('stock'):
        conv = cls(2, 2, edge_dim=1)
    torch.testing.assert_close(conv(x, adj), conv(x, edges))
