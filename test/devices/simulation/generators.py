"""The device's random numbers, which the CPU's seed does not reach."""
import contextlib
from unittest import mock

import torch

from .memory import CUDA

_Real = torch.Generator


class _AnyGenerator(type(_Real)):
    def __instancecheck__(cls, value):
        return isinstance(value, _Real)


class Generator(_Real, metaclass=_AnyGenerator):
    device = CUDA

    def __new__(cls, device='cpu'):
        is_cuda = torch.device(device).type == 'cuda'
        return super().__new__(cls) if is_cuda else _Real(device)

    def __init__(self, device):
        pass


DEFAULT = Generator(CUDA)


@contextlib.contextmanager
def drawing_on_device():
    """Some operations take no generator, so the states change places."""
    host = torch.default_generator
    state = host.get_state()
    host.set_state(DEFAULT.get_state())
    try:
        yield
    finally:
        DEFAULT.set_state(host.get_state())
        host.set_state(state)


@contextlib.contextmanager
def cuda_generators():
    DEFAULT.manual_seed(torch.initial_seed())
    with (mock.patch('torch.Generator', Generator),
          mock.patch.multiple(
              torch.cuda, default_generators=(DEFAULT, ),
              manual_seed=DEFAULT.manual_seed,
              manual_seed_all=DEFAULT.manual_seed,
              get_rng_state=lambda device=None: DEFAULT.get_state(),
              set_rng_state=lambda x, device=None: DEFAULT.set_state(x))):
        yield
