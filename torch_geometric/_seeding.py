r"""Seeds the draws of a stretch of code, and no others."""
import contextlib
import random
import threading
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

_TAKE_GENERATOR = {
    torch.bernoulli, torch.multinomial, torch.normal, torch.poisson,
    torch.rand, torch.randint, torch.randn, torch.randperm, Tensor.bernoulli,
    Tensor.bernoulli_, Tensor.exponential_, Tensor.multinomial, Tensor.normal_,
    Tensor.random_, Tensor.uniform_
}
_FILLS = {torch.rand_like: Tensor.uniform_, torch.randn_like: Tensor.normal_}

Seed = Callable[..., None]


def seeds_of(*key: int) -> list[int]:
    r"""Returns four seeds that follow from the key."""
    return np.random.SeedSequence(key).generate_state(4).tolist()


@contextlib.contextmanager
def private_draws(torch_alone: bool = False) -> Iterator[Seed]:
    r"""Yields a function that seeds PyTorch's CPU, and then Python and NumPy.
    Afterwards, the generators go on where they were.

    They are shared with the main thread, so another thread leaves them alone.
    PyTorch's functions then get a generator that makes the same draws.
    """
    if threading.current_thread() is not threading.main_thread():
        with _OwnGenerator() as mode:
            yield lambda seed, *others: mode.generator.manual_seed(seed)
        return

    state = torch.get_rng_state()
    others = () if torch_alone else (random.getstate(), np.random.get_state())
    try:
        yield _seed_globals
    finally:
        torch.set_rng_state(state)
        if others:
            random.setstate(others[0])
            np.random.set_state(others[1])


def _seed_globals(for_torch: int, *for_python_and_numpy: int) -> None:
    torch.default_generator.manual_seed(for_torch)
    if for_python_and_numpy:
        random.seed(for_python_and_numpy[0])
        np.random.seed(for_python_and_numpy[1])


class _OwnGenerator(TorchFunctionMode):
    def __init__(self) -> None:
        super().__init__()
        self.generator = torch.Generator('cpu')

    def __torch_function__(self, func: Any, types: Any, args: tuple = (),
                           kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if ((func in _TAKE_GENERATOR or func in _FILLS)
                and kwargs.get('generator') is None
                and _device(args, kwargs).type == 'cpu'):
            if func in _FILLS:
                out = torch.empty_like(*args, **kwargs)
                _FILLS[func](out.detach(), generator=self.generator)
                return out
            kwargs = kwargs | {'generator': self.generator}
        return func(*args, **kwargs)


def _device(args: tuple, kwargs: dict[str, Any]) -> torch.device:
    if kwargs.get('device') is not None:
        return torch.device(kwargs['device'])
    if args and isinstance(args[0], Tensor):
        return args[0].device
    return torch.get_default_device()
