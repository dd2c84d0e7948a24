r"""A loader whose batches do not depend on which process makes them."""
import contextlib
import random
import weakref
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import torch
from torch.utils.data import DataLoader

from torch_geometric._runtime import RedirectedLoader

_ORDER, _BATCH, _WORKERS = range(3)  # What a seed is for.


class KeyedLoader(RedirectedLoader):
    r"""Draws one key for each pass. The order and all draws of a batch follow
    from that key and the batch's number, for any number of workers.
    """
    _key: int | None = None

    def _is_keyed(self) -> bool:
        r"""Whether it does. Runs with an extension keep their own draws."""
        return True

    def __iter__(self) -> Any:
        if self._is_keyed():
            self._key = self._draw_key()
        try:
            return super().__iter__()
        finally:
            self._key = None

    def _draw_key(self) -> int:
        device = 'cpu' if self.generator is None else self.generator.device
        return int(
            torch.randint(2**62, (), generator=self.generator, device=device))

    def _pass_key(self) -> int:
        return self._draw_key() if self._key is None else self._key

    def _stand_in(self) -> DataLoader | None:
        if not self._is_keyed():
            return None
        is_batched = self.batch_sampler is not None
        indices: Any = self.batch_sampler if is_batched else self.sampler
        # Only a new iterator draws the workers' seed, so it must not advance
        # a generator that persistent workers would leave alone.
        generator = torch.Generator(torch.get_default_device())
        generator.manual_seed(_seeds(self._pass_key(), _WORKERS, 0)[0])

        other = DataLoader.__new__(DataLoader)
        vars(other).update(
            vars(self), batch_sampler=None, generator=generator,
            sampler=_KeyedIndices(indices, self),
            dataset=_Batches(self.dataset, self.collate_fn,
                             is_batched), collate_fn=_unchanged)
        return other


class _KeyedIndices:
    def __init__(self, indices: Any, loader: KeyedLoader) -> None:
        # In a cycle, persistent workers would outlive their loader.
        self.indices, self.loader = indices, weakref.proxy(loader)

    def __len__(self) -> int:
        return len(self.indices)

    def __iter__(self) -> Iterator[tuple[list[int], Any]]:
        return _with_seeds(self.indices, self.loader._pass_key())


def _with_seeds(indices: Iterable, key: int) -> Iterator[tuple[list, Any]]:
    # Workers ask ahead, so a shuffle must not draw from the user's generator.
    with _torch_seeded(_seeds(key, _ORDER, 0)[0]):
        iterator = iter(indices)
    number, end = 0, object()
    while True:
        number += 1
        order_seed, *seeds = _seeds(key, _BATCH, number)
        with _torch_seeded(order_seed):
            index = next(iterator, end)
        if index is end:
            return
        yield seeds, index


class _Batches:
    def __init__(self, dataset: Any, collate: Callable,
                 is_batched: bool) -> None:
        self.dataset, self.collate = dataset, collate
        self.is_batched = is_batched

    def __len__(self) -> int:
        return len(self.dataset)

    def __getitem__(self, task: tuple[list[int], Any]) -> Any:
        (torch_seed, *others), index = task
        with _torch_seeded(torch_seed), _others_seeded(*others):
            if self.is_batched:
                return self.collate([self.dataset[i] for i in index])
            return self.collate(self.dataset[index])


def _unchanged(batch: Any) -> Any:
    return batch


def _seeds(*key: int) -> list[int]:
    return np.random.SeedSequence(key).generate_state(4).tolist()


@contextlib.contextmanager
def _torch_seeded(seed: int) -> Iterator[None]:
    state = torch.get_rng_state()
    torch.default_generator.manual_seed(seed)
    try:
        yield
    finally:
        torch.set_rng_state(state)


@contextlib.contextmanager
def _others_seeded(python_seed: int, numpy_seed: int) -> Iterator[None]:
    r"""A transform may draw from Python or from NumPy."""
    python, numpy = random.getstate(), np.random.get_state()
    random.seed(python_seed)
    np.random.seed(numpy_seed)
    try:
        yield
    finally:
        random.setstate(python)
        np.random.set_state(numpy)
