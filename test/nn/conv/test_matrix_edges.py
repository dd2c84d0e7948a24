import pytest
import torch

from torch_geometric import nn

ADJ = torch.tensor([[0.0, 1, 2], [2, 0, 0], [1, 1, 0]])
EDGES, WEIGHTS = ADJ.nonzero().t().flip(0), ADJ[ADJ > 0]
LAYOUTS = [torch.sparse_coo, torch.sparse_csr]


@pytest.mark.parametrize('layout', LAYOUTS)
@pytest.mark.parametrize('cls', [nn.RGCNConv, nn.RGATConv, nn.FiLMConv])
def test_a_matrix_holds_the_edge_types(layout, cls):
    conv, x = cls(2, 2, 3), torch.randn(3, 2)
    torch.testing.assert_close(conv(x,
                                    ADJ.long().to_sparse(layout=layout)),
                               conv(x, EDGES, WEIGHTS.long()))
