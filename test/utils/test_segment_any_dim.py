import pytest
import torch

from torch_geometric.utils import segment


@pytest.mark.parametrize('reduce', ['sum', 'mean'])
def test_a_pointer_for_the_second_dimension(reduce):
    x = torch.randn(2, 5, 3)
    parts = [getattr(part, reduce)(dim=1) for part in x.split([2, 3], dim=1)]
    out = segment(x, torch.tensor([[0, 2, 5]]), reduce)
    assert torch.allclose(out, torch.stack(parts, dim=1), atol=1e-6)
