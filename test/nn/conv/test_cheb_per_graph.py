import torch

from torch_geometric import nn


def test_cheb_conv_scales_each_graph_by_its_own_degrees():
    conv, x = nn.ChebConv(1, 1, 2, normalization=None), torch.randn(4, 1)
    edges = torch.tensor([[0, 1, 2, 3], [1, 0, 3, 2]])
    weight, batch = torch.tensor([1.0, 1, 9, 9]), torch.tensor([0, 0, 1, 1])
    torch.testing.assert_close(
        conv(x, edges, weight, batch)[:2], conv(x[:2], edges[:, :2]))


def test_cheb_conv_on_a_batch_compiles_in_one_graph():
    conv = nn.ChebConv(2, 2, 2, normalization=None)
    args = (torch.randn(4, 2), torch.tensor([[0, 1, 2, 3], [1, 0, 3, 2]]),
            torch.tensor([1.0, 1, 5, 5]), torch.tensor([0, 0, 9, 9]))
    # An older PyTorch breaks the graph at the mask of the self-loops.
    compiled = torch.compile(conv, backend='eager', fullgraph=torch.__version__
                             >= '2.13')
    torch.testing.assert_close(compiled(*args), conv(*args))
