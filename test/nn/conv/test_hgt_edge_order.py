import torch

from torch_geometric.nn import HGTConv


def test_the_order_of_edge_types_does_not_matter():
    x = {'v': torch.randn(3, 4)}
    edges = {('v', key, 'v'): torch.randint(3, (2, 5)) for key in 'ab'}
    conv = HGTConv(4, 4, (['v'], list(edges)), heads=2)
    torch.testing.assert_close(conv(x, dict(reversed(edges.items()))),
                               conv(x, edges))
