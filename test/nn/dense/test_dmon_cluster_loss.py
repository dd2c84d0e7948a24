import torch

from torch_geometric.nn import DMoNPooling


def test_dmon_divides_by_the_size_of_each_graph():
    mask = torch.arange(8) < torch.tensor([[2], [8]])
    s, *_, loss = DMoNPooling(4, 3)(torch.randn(2, 8, 4), torch.ones(2, 8, 8),
                                    mask)
    expected = 3**0.5 * s.sum(dim=1).norm(dim=1) / torch.tensor([2, 8]) - 1
    torch.testing.assert_close(loss, expected.mean())
