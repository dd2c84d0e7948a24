import pytest
import torch

from torch_geometric._lookup import gather, take


@pytest.mark.parametrize('lookup', [take, lambda x, i: gather(x, 0, i)])
def test_the_gradient_at_a_hub_does_not_stall(lookup):
    x = torch.ones(1, 1, dtype=torch.bfloat16, requires_grad=True)
    out = lookup(x, torch.zeros(4096, dtype=torch.long))
    out.sum().backward()
    assert out.dtype == torch.bfloat16 and x.grad.item() == 4096
