import torch

from torch_geometric.nn import DistMult


def test_ranks_count_from_one():
    model = DistMult(3, 1, 1)
    model.node_emb.weight.data = torch.tensor([[3.0], [2], [1]])
    model.rel_emb.weight.data.fill_(1)
    zeros = torch.tensor([0, 0])
    assert model.test(zeros, zeros, torch.tensor([0, 2]), 3, log=False)[0] == 2
