import operator

import pytest
import torch

from torch_geometric import EdgeIndex, Index
from torch_geometric.utils import coalesce, sort_edge_index


@pytest.mark.parametrize('dtype', [torch.long, torch.float])
@pytest.mark.parametrize('wrap', [lambda index: Index(index[0]), EdgeIndex])
@pytest.mark.parametrize('edit, expected', [
    (operator.iadd, [11, 22, 33]),
    (operator.isub, [9, 18, 27]),
    (lambda x, y: x.add_(y, alpha=2), [12, 24, 36]),
    (lambda x, y: x.sub_(y, alpha=2), [8, 16, 24]),
])
def test_a_plain_tensor_is_edited_in_place(edit, expected, wrap, dtype):
    x = torch.tensor([[10, 20, 30]] * 2, dtype=dtype)
    assert edit(x, wrap(torch.tensor([[1, 2, 3]] * 2))) is x
    assert x.tolist() == [expected] * 2


@pytest.mark.parametrize('sort', [sort_edge_index, coalesce])
def test_an_edge_index_is_sorted(sort):
    edge_index = EdgeIndex([[2, 0, 1], [0, 1, 2]])
    assert sort(edge_index).tolist() == [[0, 1, 2], [1, 2, 0]]
