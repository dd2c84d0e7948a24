r"""Seeds the draws of a stretch of code, and no others."""
import contextlib
import functools
import random
import threading
from collections.abc import Callable, Iterator
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from torch_geometric._random_states import keeping_states
from torch_geometric._torch import default_device

_TAKE_GENERATOR = {
    torch.bernoulli, torch.multinomial, torch.normal, torch.poisson,
    torch.rand, torch.randint, torch.randn, torch.randperm, Tensor.bernoulli,
    Tensor.bernoulli_, Tensor.exponential_, Tensor.multinomial, Tensor.normal_,
    Tensor.random_, Tensor.uniform_
}
_FILLS = {torch.rand_like: Tensor.uniform_, torch.randn_like: Tensor.normal_}
_SEEDED = ('cpu', 'cuda', 'mps')

Seed = Callable[..., None]


def seeds_of(*key: int) -> list[int]:
    r"""Returns four seeds that follow from the key."""
    return np.random.SeedSequence(key).generate_state(4).tolist()


@contextlib.contextmanager
def private_draws(torch_alone: bool = False) -> Iterator[Seed]:
    r"""Yields a function that seeds PyTorch, on each device in use, and then
    Python and NumPy. Afterwards, the generators go on where they were.

    They are shared with the main thread, so another thread leaves them alone.
    PyTorch's functions then get a generator that makes the same draws.
    """
    if threading.current_thread() is not threading.main_thread():
        with _OwnGenerator() as mode:
            yield mode.seed
        return

    generators = _default_generators()
    with keeping_states(generators, torch_alone):
        yield functools.partial(_seed_globals, generators)


def _default_generators() -> list[Any]:
    r"""CUDA is not started for this, and a forked worker cannot use it."""
    generators: list[Any] = [torch.default_generator]
    is_worker = torch.utils.data.get_worker_info() is not None
    kind = 'cpu' if is_worker else default_device().type
    if kind == 'cuda':
        torch.cuda.init()
    if torch.cuda.is_initialized():
        generators += torch.cuda.default_generators
    if kind == 'mps':
        generators.append(
            SimpleNamespace(get_state=torch.mps.get_rng_state,
                            set_state=torch.mps.set_rng_state,
                            manual_seed=torch.mps.manual_seed))
    return generators


def _seed_globals(generators: list[Any], for_torch: int, *for_python_and_numpy:
                  int) -> None:
    for generator in generators:
        generator.manual_seed(for_torch)
    if for_python_and_numpy:
        random.seed(for_python_and_numpy[0])
        np.random.seed(for_python_and_numpy[1])


class _OwnGenerator(TorchFunctionMode):
    def __init__(self) -> None:
        super().__init__()
        self._seed = torch.Generator('cpu').initial_seed()
        self._generators: dict[torch.device, torch.Generator] = {}

    def seed(self, for_torch: int, *others: int) -> None:
        self._seed, self._generators = for_torch, {}

    def _generator(self, device: torch.device) -> torch.Generator:
        if device.type == 'cuda' and device.index is None:
            device = torch.device('cuda', torch.cuda.current_device())
        if device not in self._generators:
            self._generators[device] = torch.Generator(device)
            self._generators[device].manual_seed(self._seed)
        return self._generators[device]

    def __torch_function__(self, func: Any, types: Any, args: tuple = (),
                           kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if ((func in _TAKE_GENERATOR or func in _FILLS)
                and kwargs.get('generator') is None
                and (device := _device(args, kwargs)).type in _SEEDED):
            generator = self._generator(device)
            if func in _FILLS:
                out = torch.empty_like(*args, **kwargs)
                _FILLS[func](out.detach(), generator=generator)
                return out
            kwargs = kwargs | {'generator': generator}
        return func(*args, **kwargs)


def _device(args: tuple, kwargs: dict[str, Any]) -> torch.device:
    if kwargs.get('device') is not None:
        return torch.device(kwargs['device'])
    if args and isinstance(args[0], Tensor):
        return args[0].device
    return default_device()
