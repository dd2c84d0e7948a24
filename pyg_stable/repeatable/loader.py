"""A loader whose batches depend on a seed and the epoch, and nothing else."""
import contextlib
import random
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch.utils.data import IterableDataset, Subset

from torch_geometric.data import Data, HeteroData
from torch_geometric.data._gather import stored_graphs
from torch_geometric.loader import DataLoader
from torch_geometric.loader._gathering import Batches


class SeededLoader(DataLoader):
    """A `DataLoader` that seeds each sample by the seed, epoch and index.

    The order and the random transforms are the same for any number of
    workers, and it draws nothing from the global generators. Each pass is the
    next epoch: call `set_epoch` to resume.
    """
    def __init__(self, dataset: Any, batch_size: int = 1,
                 shuffle: bool = False, *, seed: int = 0, sampler: Any = None,
                 **kwargs: Any) -> None:
        if isinstance(dataset, IterableDataset):
            raise TypeError("'dataset' must have indices to seed by, which an "
                            "'IterableDataset' lacks")
        for name in {'batch_sampler', 'generator'} & kwargs.keys():
            raise ValueError(f"'{name}' would draw its own order. Use 'seed', "
                             f"with 'shuffle' or 'sampler'")
        if shuffle and sampler is not None:
            raise ValueError("Pass 'shuffle' or 'sampler', not both")
        if not isinstance(seed, int) or seed < 0:
            raise ValueError(f"'seed' must be an integer from 0 up (got "
                             f"{seed!r})")

        self.epoch = 0
        self._order = _Order(len(dataset), shuffle, sampler, seed)
        super().__init__(_Samples(dataset,
                                  seed), batch_size, sampler=self._order,
                         generator=torch.Generator(), **kwargs)

    def set_epoch(self, epoch: int) -> None:
        """Sets the epoch of the next pass."""
        self.epoch = epoch

    def __iter__(self) -> Any:
        self._order.epoch, self.epoch = self.epoch, self.epoch + 1
        return super().__iter__()

    def _batches(self) -> Batches:
        return _Batches(self.dataset, self.dataset.dataset, self.collate_fn)


class _Batches(Batches):
    """Needs no seeds: no code of the user's runs in a gathered batch."""
    def indices(self, keys: list[Any]) -> list[Any]:
        return [key[1] for key in keys]


class _Order:
    """Sends the epoch along with each index, to reach persistent workers."""
    def __init__(self, size: int, shuffle: bool, sampler: Any,
                 seed: int) -> None:
        self.sampler = range(size) if sampler is None else sampler
        self.shuffle, self.seed, self.epoch = shuffle, seed, 0

    def __len__(self) -> int:
        return len(self.sampler)

    def __iter__(self) -> Iterator[tuple[int, int, int]]:
        if type(self.sampler) is range:  # It neither draws nor repeats.
            order = list(self.sampler)
            if self.shuffle:
                seed = _seeds(0, self.seed, self.epoch)[0]
                random.Random(seed).shuffle(order)
            for index in order:
                yield self.epoch, index, 1
            return

        if hasattr(self.sampler, 'set_epoch'):
            self.sampler.set_epoch(self.epoch)
        with _generators_kept():
            _seed(0, self.seed, self.epoch)
            order = [int(index) for index in self.sampler]

        seen: dict[int, int] = {}  # A sampler may draw an index again.
        for index in order:
            seen[index] = seen.get(index, 0) + 1
            yield self.epoch, index, seen[index]


class _Samples:
    def __init__(self, dataset: Any, seed: int) -> None:
        self.dataset, self.seed = dataset, seed

    def __len__(self) -> int:
        return len(self.dataset)

    def __getitem__(self, key: Any) -> Any:
        return self.__getitems__([key])[0]

    def __getitems__(self, keys: list[Any]) -> list[Any]:
        if not all(isinstance(key, tuple) for key in keys):
            return [self.dataset[key] for key in keys]  # `loader.dataset[0]`.
        if _draws_nothing(self.dataset):
            return [self.dataset[key[1]] for key in keys]
        samples = []
        with _generators_kept():
            for key in keys:
                _seed(1, self.seed, *key)
                samples.append(self.dataset[key[1]])
        return samples

    def __getattr__(self, name: str) -> Any:
        if name.startswith('__') or name == 'dataset':
            raise AttributeError(name)
        return getattr(self.dataset, name)


def _draws_nothing(dataset: Any) -> bool:
    while type(dataset) is Subset:
        dataset = dataset.dataset
    if type(dataset) in (list, tuple):
        return True
    kind: Any = type(stored_graphs(dataset))
    return any(
        issubclass(kind, base) and kind.__init__ is base.__init__
        and kind.__copy__ is base.__copy__ for base in (Data, HeteroData))


def _seeds(*key: int) -> list[int]:
    return np.random.SeedSequence(key).generate_state(3).tolist()


def _seed(*key: int) -> None:
    python, numpy, cpu = _seeds(*key)
    random.seed(python)
    np.random.seed(numpy)
    torch.default_generator.manual_seed(cpu)


@contextlib.contextmanager
def _generators_kept() -> Iterator[None]:
    python, numpy = random.getstate(), np.random.get_state()
    cpu = torch.get_rng_state()
    try:
        yield
    finally:
        random.setstate(python)
        np.random.set_state(numpy)
        torch.set_rng_state(cpu)
