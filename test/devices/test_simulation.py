"""The simulated device refuses and counts what CUDA does."""
import pytest
import torch
from simulation import CUDA, cuda_autocast


@pytest.mark.parametrize('call', [
    lambda x: x + torch.ones(3),
    lambda x: torch.cat([x, torch.ones(0, 3)]),
    lambda x: torch.ones(3)[x.long()],
    lambda x: x.sort().indices.numpy(),
    lambda x: x.normal_(generator=torch.Generator()),
    lambda x: torch.rand(1, generator=torch.Generator('cuda')),
])
def test_it_refuses(cuda, call):
    with pytest.raises((RuntimeError, TypeError), match='cuda:0|generator'):
        call(torch.ones(3, device='cuda'))


@pytest.mark.parametrize('call, launches, synchronisations', [
    (lambda x: x.view(1, 3).t() * torch.tensor(2), 1, 0),
    (lambda x: x[x > 0], 2, 1),
    (lambda x: x[:x.argmax()], 1, 1),
    (lambda x: x.tolist(), 0, 1),
    (lambda x: x.cpu().sin().cuda(), 1, 2),
    (lambda x: torch.ones(2).to('cuda', non_blocking=True), 1, 0),
])
def test_it_counts(cuda, call, launches, synchronisations):
    x = torch.ones(3, device='cuda')
    with cuda.counting() as counts:
        call(x)
    assert len(counts.launches) == launches
    assert len(counts.synchronisations) == synchronisations


def test_gradients_stay_with_their_tensors(cuda):
    host = torch.ones(3, requires_grad=True)
    layer = torch.nn.Linear(3, 1).to('cuda')
    layer(host.to('cuda')).sum().backward()
    assert host.grad.is_cpu and layer.weight.grad.device == CUDA


def test_the_device_has_its_own_random_numbers(cuda):
    state = torch.get_rng_state()
    torch.rand(3, device='cuda')
    assert torch.get_rng_state().equal(state)


def test_autocast_has_the_lists_of_cuda(cuda):
    x = torch.ones(2, 2, device='cuda')
    with cuda_autocast(), torch.autocast('cuda'):
        half = x @ x
        found = [half, half.sum(), half.norm(), half.exp(), half.relu()]
    assert [y.element_size() for y in found] == [2, 4, 4, 4, 2]
    with torch.autocast('cpu'):  # Its own lists are back.
        assert (x @ x).sum().dtype == torch.bfloat16
