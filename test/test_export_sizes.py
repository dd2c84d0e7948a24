import pytest
import torch

from torch_geometric import nn

pytestmark = pytest.mark.skipif(not hasattr(torch.export.Dim, 'DYNAMIC'),
                                reason='needs PyTorch 2.6')


def export(model, *args, axes):
    sizes = [{axis: torch.export.Dim.DYNAMIC} for axis in axes]
    return torch.export.export(model, args, dynamic_shapes=sizes,
                               strict=False).module()


class Readout(torch.nn.Module):
    def forward(self, x, batch):
        return nn.global_mean_pool(x, batch)


def test_the_number_of_graphs_is_read_from_the_input():
    run = export(Readout(), torch.ones(3, 1), torch.tensor([0, 0, 1]),
                 axes=(0, 0))
    x = torch.tensor([[1.], [3.], [5.], [7.]])
    assert run(x, torch.tensor([0, 0, 1, 2])).tolist() == [[2], [5], [7]]


def test_the_types_are_read_from_the_input():
    x, types = torch.tensor([[1.], [3.], [5.]]), torch.tensor([1, 0, 1])
    edges = torch.tensor([[0, 1, 2], [2, 2, 2]])
    conv = nn.RGCNConv(1, 1, 2, root_weight=False, bias=False)
    lin = nn.HeteroLinear(1, 1, 2, bias=False)
    conv.weight.data = lin.weight.data = torch.tensor([[[1.]], [[10.]]])

    run = export(conv, x, edges, 1 - types, axes=(0, 1, 0))
    assert run(x, edges, types).tolist() == [[0], [0], [33]]
    run = export(lin, x, 1 - types, axes=(0, 0))
    assert run(x, types).tolist() == [[10], [3], [50]]
