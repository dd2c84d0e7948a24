import pytest

from torch_geometric.data import Data
from torch_geometric.loader import DynamicBatchSampler


@pytest.mark.parametrize('sizes, num_steps, expected', [
    ([50, 4, 4, 4, 4, 4], None, [[1, 2], [3, 4], [5]]),
    ([50, 4, 4, 4, 4, 4], 2, [[1, 2], [3, 4]]),
    ([4, 4, 4, 50], None, [[0, 1], [2]]),
    ([0, 50, 4], None, [[0, 2]]),
    ([50], None, []),
])
def test_skip_too_big(sizes, num_steps, expected):
    sampler = DynamicBatchSampler([Data(num_nodes=n) for n in sizes], 10,
                                  skip_too_big=True, num_steps=num_steps)
    assert [batch for batch in sampler] == expected
