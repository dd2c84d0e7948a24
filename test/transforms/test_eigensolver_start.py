import math

import torch

import torch_geometric.transforms as T
from torch_geometric.data import Data


def test_the_laplacian_encoding_repeats():
    nodes = torch.arange(120)
    ring = torch.stack([nodes, nodes.roll(1)])
    data = Data(edge_index=torch.cat([ring, ring.flip(0)], 1), num_nodes=120)
    runs = []
    for _ in range(2):
        torch.manual_seed(0)
        runs.append(T.AddLaplacianEigenvectorPE(2, 'pe', True)(data).pe)
    assert runs[0].equal(runs[1])
    pe = runs[0]
    torch.testing.assert_close((pe.roll(1, 0) + pe.roll(-1, 0)) / 2,
                               math.cos(2 * math.pi / 120) * pe, atol=2e-5,
                               rtol=0)
