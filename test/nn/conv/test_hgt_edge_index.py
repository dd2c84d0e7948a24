import torch

from torch_geometric import EdgeIndex, nn

ADJ = torch.tensor([[0.0, 1, 2], [2, 0, 0], [1, 1, 0]])
EDGES, WEIGHTS = ADJ.nonzero().t().flip(0), ADJ[ADJ > 0]


def test_hgt_takes_an_edge_index_object():
    keys, x = [('v', 'a', 'v'), ('v', 'b', 'v')], {'v': torch.randn(3, 2)}
    conv = nn.HGTConv(2, 2, (['v'], keys))
    edges = EdgeIndex(EDGES.contiguous(), sparse_size=(3, 3))
    torch.testing.assert_close(conv(x, dict.fromkeys(keys, edges)),
                               conv(x, dict.fromkeys(keys, EDGES)))
