import torch

from torch_geometric.utils.map import map_index


def test_no_indices():
    out, mask = map_index(torch.arange(0), torch.arange(3))
    assert (out.tolist(), mask.tolist(), mask.dtype) == ([], [], torch.bool)
