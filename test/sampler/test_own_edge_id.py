import torch

from torch_geometric.sampler import SamplerOutput


def test_a_sampled_edge_keeps_its_id():
    out = SamplerOutput(torch.arange(3), torch.tensor([0, 1, 2]),
                        torch.tensor([1, 0, 0]),
                        torch.tensor([7, 8, 9])).to_bidirectional()
    assert sorted(torch.stack([out.row,
                               out.col, out.edge]).t().tolist()) == [[0, 1, 7],
                                                                     [0, 2, 9],
                                                                     [1, 0, 8],
                                                                     [2, 0, 9]]
