import torch

from torch_geometric.utils import group_argsort


def test_ranks_beside_an_outlier():
    src = torch.tensor([1e9, 0.3, 0.1, 0.2])
    assert group_argsort(src, torch.tensor([0, 1, 1,
                                            1])).tolist() == [0, 2, 0, 1]
