import math
from fractions import Fraction

import pytest
import torch

from torch_geometric._shares import ceil_share
from torch_geometric.nn import TopKPooling


@pytest.mark.parametrize('parts', [3, 7, 100, 10**9])
def test_against_fractions(parts):
    counts = [*range(200), 2**24 + 1, 10**8 + 1, 3 * 10**9]
    for part in range(min(parts, 100) + 1):
        wanted = [math.ceil(Fraction(part, parts) * n) for n in counts]
        assert ceil_share(part / parts,
                          torch.tensor(counts)).tolist() == wanted


@pytest.mark.parametrize('ratio, size, kept', [(0.6, 25, 15), (0.07, 100, 7)])
def test_pooling(ratio, size, kept):
    edges = torch.zeros(2, 0, dtype=torch.long)
    assert len(TopKPooling(1, ratio)(torch.rand(size, 1), edges)[0]) == kept
