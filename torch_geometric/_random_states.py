r"""Saves and restores the generators of PyTorch, Python and NumPy."""
import contextlib
import random
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch

_ON_CPU = (torch.default_generator, )


def get_states(generators: Sequence[Any] = _ON_CPU,
               torch_alone: bool = False) -> list[Any]:
    r"""Those of PyTorch's generators, and then Python's and NumPy's. Loaders
    store this list.
    """
    others = [] if torch_alone else [random.getstate(), np.random.get_state()]
    return [generator.get_state() for generator in generators] + others


def set_states(states: list[Any], generators: Sequence[Any] = _ON_CPU) -> None:
    r"""A stored state may have lists for tuples, and be on another device."""
    for generator, state in zip(generators, states, strict=False):
        generator.set_state(state.cpu())
    if len(states) > len(generators):
        (version, words, spare), of_numpy = states[len(generators):]
        random.setstate((version, tuple(words), spare))
        np.random.set_state(
            tuple(of_numpy) if isinstance(of_numpy, list) else of_numpy)


@contextlib.contextmanager
def keeping_states(generators: Sequence[Any] = _ON_CPU,
                   torch_alone: bool = False) -> Iterator[None]:
    r"""Afterwards, the generators go on where they were."""
    states = get_states(generators, torch_alone)
    try:
        yield
    finally:
        set_states(states, generators)
