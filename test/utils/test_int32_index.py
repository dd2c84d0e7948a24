import pytest
import torch

from torch_geometric.utils import scatter


@pytest.mark.parametrize('reduce', ['sum', 'mean', 'max', 'mul'])
def test_an_int32_index(reduce):
    src, index = torch.full((2, 16), 3.0), torch.tensor([1, 0]).int()
    assert scatter(src, index, reduce=reduce).equal(src)
