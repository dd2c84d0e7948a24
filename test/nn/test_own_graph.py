import torch

from torch_geometric import nn


def test_quantiles_stay_within_their_set():
    x, index = torch.tensor([[9.0], [1], [2]]), torch.tensor([1, 2, 2])
    out = nn.QuantileAggregation(0.5, 'nearest')(x, index)
    assert out.tolist() == [[0], [9],
                            [
                                x[1:].quantile(0.5, None, False,
                                               interpolation='nearest')
                            ]]
    assert nn.MedianAggregation()(x[:0], index[:0], dim_size=1).item() == 0


def test_equilibrium_regularises_each_set_alone():
    aggr, x = nn.EquilibriumAggregation(2, 2, [4]), torch.randn(6, 2)
    out = aggr(x, torch.tensor([0, 0, 1, 1, 2, 2]))
    torch.testing.assert_close(out[:1], aggr(x[:2]))


def test_edge_pooling_breaks_ties_by_the_order_of_the_edges():
    chain = torch.arange(60).unfold(0, 2, 1).t()  # Each score is one.
    pool, batch = nn.EdgePooling(1), torch.zeros(60).long()
    cluster = pool(torch.randn(60, 1), chain, batch)[3].cluster
    assert cluster.equal(torch.arange(60) // 2)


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
