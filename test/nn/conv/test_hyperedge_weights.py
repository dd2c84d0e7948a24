import pytest
import torch

from torch_geometric.corrections import set_corrected_results
from torch_geometric.nn import HypergraphConv


def test_hyperedge_weights_scale_the_messages():
    conv = HypergraphConv(1, 1, bias=False)
    torch.nn.init.ones_(conv.lin.weight)
    out = conv(torch.tensor([[1.0], [3], [9]]),
               torch.tensor([[0, 1, 1, 2], [0, 0, 1, 1]]),
               torch.tensor([2.0, 6]))
    # The hyperedges' means are 2 and 6, and (2 * 2 + 6 * 6) / 8 is 5.
    torch.testing.assert_close(out, torch.tensor([[2.0], [5], [6]]))


@pytest.mark.parametrize('shape, num_edges', [((2, 1), None), ((2, ), 4)])
@pytest.mark.parametrize('mode, expected', [
    (False, [2, 4.25, 5]),
    ('stock', [2, 1.75, 5 / 3]),
])
def test_hyperedge_weights_in_each_shape_and_mode(shape, num_edges, mode,
                                                  expected):
    with set_corrected_results(mode):
        conv = HypergraphConv(1, 1, bias=False)
    torch.nn.init.ones_(conv.lin.weight)
    # The hyperedges hold the means 2 and 5, and node 1 is in both.
    out = conv(torch.tensor([[1.0], [3], [7]]),
               torch.tensor([[0, 1, 1, 2], [0, 0, 1, 1]]),
               torch.tensor([1.0, 3]).view(shape), num_edges=num_edges)
    assert out.view(-1).tolist() == pytest.approx(expected)
