import pytest
import torch

from torch_geometric.testing import withDevice, withPackage
from torch_geometric.utils import scatter, segment


@withDevice
@pytest.mark.parametrize('reduce, sign', [('max', 1), ('min', -1)])
@pytest.mark.parametrize('by_pointer', [False, True])
def test_a_gradient_is_shared_by_the_winners_alone(device, reduce, sign,
                                                   by_pointer):
    src = sign * torch.tensor([0.0, -1, 2, 2, float('inf')], device=device)
    index = torch.tensor([0, 0, 2, 2, 3], device=device)
    src.requires_grad_()
    if by_pointer:
        out = segment(src, index.new_tensor([0, 2, 2, 4, 5]), reduce)
    else:
        out = scatter(src, index, reduce=reduce)
    assert (sign * out).tolist() == [0, 0, 2, float('inf')]
    out.backward(out.new_tensor([-1, -1, -1, 0]))
    assert src.grad[:2].tolist() == [-1, 0] and src.grad[2:4].sum() == -1


@pytest.mark.filterwarnings('error::UserWarning')
@withPackage('torch>=2.13.0')  # In 2.5, stock takes the fallback too.
def test_gradients_for_each_sample_need_no_slow_fallback():
    def total(x):
        return scatter(x, torch.tensor([0, 0, 2]), 0, 3, 'max').sum()

    grads = torch.func.vmap(torch.func.grad(total))(torch.tensor([[0.0, -1, 5],
                                                                  [1, 2, 0]]))
    assert grads.tolist() == [[1, 0, 1], [0, 1, 1]]
