import pytest
import torch

from torch_geometric.utils._grouping import sort_by_group, sorted_position


@pytest.mark.parametrize('size', [0, 1, 500])
def test_the_sort_is_stable(size):
    index = torch.randint(5, (size, ), generator=torch.manual_seed(0))
    order = sorted(range(size), key=index.tolist().__getitem__)
    rows, groups = sort_by_group(torch.arange(size), index)
    assert rows.tolist() == order and groups.equal(index[order])
    assert sorted_position(index)[order].tolist() == list(range(size))


def test_no_value_is_read_on_another_device():
    index = torch.zeros(4, dtype=torch.long, device='meta')
    assert sort_by_group(index, index)[0].shape == (4, )
