r"""A loader whose batches do not depend on which process makes them."""
import contextlib
import itertools
import weakref
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import torch
import torch.distributed as dist
from torch.utils.data import DataLoader, RandomSampler

from torch_geometric._ops import host_as_default
from torch_geometric._seeding import private_draws, seeds_of
from torch_geometric._torch import RedirectedLoader, default_device
from torch_geometric.loader._resuming import Progress, ResumableLoader

_ORDER, _BATCH, _WORKERS, _RANK = range(4)  # What a seed is for.

Task = tuple[list[int], Any]  # The seeds of a batch, and its indices.


class _Pass:
    def __init__(self, key: int, skipped: int = 0) -> None:
        self.key, self.skipped = key, skipped
        self.tasks: Iterator[Task] | None = None

    def __reduce__(self) -> tuple:
        return _Pass, (self.key, )  # A spawned worker gets the loader.


class KeyedLoader(ResumableLoader, RedirectedLoader):
    r"""Draws one key for each pass. The order and all draws of a batch follow
    from that key and the batch's number, for any number of workers.

    Ranks that share a seed get the same order, which some launchers divide
    among them, but other draws in their batches.
    """
    _starting: _Pass | None = None

    def _is_keyed(self) -> bool:
        r"""Whether it does. Runs with an extension keep their own draws."""
        return True

    def _begin(self, progress: Progress) -> Iterator:
        if not self._is_keyed():
            return super()._begin(progress)
        progress.start['key'] = self._draw_key()
        return self._iterate(_Pass(progress.start['key']))

    def _resume(self, progress: Progress) -> Iterator:
        if not self._is_keyed() or 'key' not in progress.start:
            return super()._resume(progress)
        if self.generator is not None:
            self._draw_key()  # The order may be drawn from it next.
        return self._iterate(_Pass(progress.start['key'], progress.count))

    def _iterate(self, this: _Pass) -> Iterator:
        self._starting = this
        try:
            return super(ResumableLoader, self).__iter__()
        finally:
            self._starting = None

    def _draw_key(self) -> int:
        device = 'cpu' if self.generator is None else self.generator.device
        return int(
            torch.randint(2**62, (), generator=self.generator, device=device))

    def _pass(self) -> _Pass:
        return self._starting or _Pass(self._draw_key())

    def _pass_tasks(self, indices: Iterable) -> Iterator[Task]:
        r"""An iterator with workers asks twice, and must draw once."""
        this = self._pass()
        this.tasks = this.tasks or _start(indices, this.key, this.skipped)
        return this.tasks

    def _stand_in(self) -> DataLoader | None:
        if not self._is_keyed():
            return None
        is_batched = self.batch_sampler is not None
        indices: Any = self.batch_sampler if is_batched else self.sampler
        # Only a new iterator draws the workers' seed, so it must not advance
        # a generator that persistent workers would leave alone.
        generator = torch.Generator(default_device())
        generator.manual_seed(seeds_of(self._pass().key, _WORKERS, 0)[0])

        other = DataLoader.__new__(DataLoader)
        vars(other).update(
            vars(self), batch_sampler=None, generator=generator,
            sampler=_KeyedIndices(indices, self),
            dataset=_Batches(self.dataset, self.collate_fn,
                             is_batched), collate_fn=_unchanged)
        return other


class PerRankLoader(KeyedLoader):
    r"""Keeps the draws of a plain loader, unless ranks would share them."""
    def _is_keyed(self) -> bool:
        return in_group() and dist.get_world_size() > 1


def in_group() -> bool:
    return dist.is_available() and dist.is_initialized()


class _KeyedIndices:
    def __init__(self, indices: Any, loader: KeyedLoader) -> None:
        # In a cycle, persistent workers would outlive their loader.
        self.indices, self.loader = indices, weakref.proxy(loader)

    def __len__(self) -> int:
        return len(self.indices)

    def __iter__(self) -> Iterator[Task]:
        return self.loader._pass_tasks(self.indices)


def _start(indices: Iterable, key: int, skipped: int) -> Iterator[Task]:
    r"""Workers ask ahead, so what a shuffle takes from a generator of the
    user's must not depend on how far the pass gets.
    """
    tasks = _with_seeds(indices, key, dist.get_rank() if in_group() else 0)
    tasks = itertools.islice(tasks, skipped, None)
    sampler = getattr(indices, 'sampler', indices)
    if isinstance(sampler, RandomSampler) and sampler.generator is not None:
        return iter(list(tasks))
    return itertools.chain(list(itertools.islice(tasks, 1)), tasks)


def _for_shuffle(indices: Iterable) -> contextlib.AbstractContextManager:
    r"""PyTorch's shuffle draws on the default device, from the CPU's own."""
    sampler = getattr(indices, 'sampler', indices)
    is_plain = type(sampler) is RandomSampler and sampler.generator is None
    return host_as_default() if is_plain else contextlib.nullcontext()


def _with_seeds(indices: Iterable, key: int, rank: int) -> Iterator[Task]:
    with private_draws(torch_alone=True) as seed:
        seed(seeds_of(key, _ORDER, 0)[0])
        iterator = iter(indices)
    end = object()
    for number in itertools.count(1):
        order_seed, *seeds = seeds_of(key, _BATCH, number)
        with private_draws(torch_alone=True) as seed, _for_shuffle(indices):
            seed(order_seed)
            index = next(iterator, end)
        if index is end:
            return
        yield seeds_of(key, _RANK, number, rank)[1:] if rank else seeds, index


class _Batches:
    def __init__(self, dataset: Any, collate: Callable,
                 is_batched: bool) -> None:
        self.dataset, self.collate = dataset, collate
        self.is_batched = is_batched

    def __len__(self) -> int:
        return len(self.dataset)

    def __getitem__(self, task: Task) -> Any:
        seeds, index = task
        with private_draws() as seed:
            seed(*seeds)
            if self.is_batched:
                return self.collate([self.dataset[i] for i in index])
            return self.collate(self.dataset[index])


def _unchanged(batch: Any) -> Any:
    return batch
