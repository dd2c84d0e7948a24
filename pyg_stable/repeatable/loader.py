"""A loader whose batches depend on a seed and the epoch, and nothing else."""
import copy
import numbers
import random
import weakref
from collections.abc import Iterator
from typing import Any

import torch
from torch.utils.data import BatchSampler, IterableDataset, Subset

from pyg_stable.repeatable.epochs import EpochRequests
from torch_geometric._seeding import Seed, private_draws, seeds_of
from torch_geometric._torch import default_device
from torch_geometric.data import Data, HeteroData
from torch_geometric.data._collate.gather import stored_graphs
from torch_geometric.loader import DataLoader
from torch_geometric.loader._gathering import Batches
from torch_geometric.loader._resuming import Progress

# The epoch, the index, and how often the pass has drawn that index.
Key = tuple[int, int, int]


class SeededLoader(DataLoader):
    """A `DataLoader` that seeds each sample by the seed, epoch and index.

    The order and the random transforms are the same for any number of
    workers, and it draws nothing from the global generators. Each pass is the
    next epoch. To choose one, call `set_epoch` on the loader or its sampler.
    """
    epoch: int
    _seed: int
    _order: '_Order'
    _requests: EpochRequests
    _with_workers: Any = None
    _running: Any = staticmethod(lambda: None)  # Their pass, while it lives.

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
        if not isinstance(seed, numbers.Integral) or seed < 0:
            raise ValueError(f"'seed' must be an integer from 0 up (got "
                             f"{seed!r})")

        self.epoch, self._seed = 0, int(seed)
        self._order = _Order(len(dataset), shuffle, sampler, self._seed)
        self._requests = EpochRequests(sampler)
        # `DataLoader` fills a tensor on the default device from it.
        generator = torch.Generator(default_device())
        super().__init__(dataset, batch_size,
                         sampler=self._order if sampler is None else sampler,
                         generator=generator, **kwargs)

    def __setstate__(self, state: dict[str, Any]) -> None:
        if '_requests' not in state:  # From release 0.1.0.
            order = state['_order']
            state = dict(state, dataset=state['dataset'].dataset,
                         _seed=order.seed,
                         _requests=EpochRequests(order.sampler))
            state['_requests'].take()
            if type(order.sampler) is not range:
                state['sampler'] = order.sampler
        _set_unguarded(self, **state)

    def set_epoch(self, epoch: int) -> None:
        """Sets the epoch of the next pass."""
        self._requests.take()
        self.epoch = int(epoch)

    def _own_state(self) -> list[dict[str, Any]]:
        return [dict(epoch=self.epoch)]

    def _set_own_state(self, states: list[dict[str, Any]]) -> None:
        self.set_epoch(states[0]['epoch'])

    def _begin(self, progress: Progress) -> Any:
        if (requested := self._requests.take()) is None:
            self._requests.advance(self.epoch)
        else:
            self.epoch = requested
        progress.start['own'] = self._own_state()
        keys = self._order.keys(self.epoch)
        keys = keys[progress.count * (self.batch_size or 1):]
        self.epoch += 1

        if not self.persistent_workers:
            return _iterate(self._for_one_pass(keys))
        if (running := self._running()) is not None and running.left > 0:
            return _iterate(self._for_one_pass(keys))
        if self._with_workers is None:
            self._with_workers = self._for_one_pass([])
        self._with_workers.sampler[:] = keys
        running = _Pass(_iterate(self._with_workers))
        self._running = weakref.ref(running)
        return running

    _resume = _begin

    def _for_one_pass(self, keys: list[Any]) -> 'SeededLoader':
        """A copy with an order of its own, so that passes can overlap."""
        out = copy.copy(self)
        batches = None if self.batch_size is None else BatchSampler(
            keys, self.batch_size, self.drop_last)
        _set_unguarded(out, dataset=_Samples(self.dataset, self._seed),
                       sampler=keys, batch_sampler=batches)
        if self.generator.device != (device := default_device()):
            out.generator = torch.Generator(device)
        return out

    def _batches(self) -> Batches:
        return _Batches(self.dataset, self.dataset.dataset, self.collate_fn)


_iterate = torch.utils.data.DataLoader.__iter__


def _set_unguarded(loader: Any, **values: Any) -> None:
    """`DataLoader` refuses a new data set or sampler once it is built."""
    vars(loader).update(values)


class _Pass:
    """Tells whether the persistent workers are still in use."""
    def __init__(self, batches: Any) -> None:
        self._batches, self.left = batches, len(batches)

    def __iter__(self) -> '_Pass':
        return self

    def __len__(self) -> int:
        return len(self._batches)

    def __next__(self) -> Any:
        if self.left == 0:
            raise StopIteration
        self.left -= 1
        return next(self._batches)


class _Batches(Batches):
    """Needs no seeds: no code of the user's runs in a gathered batch."""
    def indices(self, keys: list[Any]) -> list[Any]:
        return [key[1] for key in keys]


class _Order:
    def __init__(self, size: int, shuffle: bool, sampler: Any,
                 seed: int) -> None:
        self.sampler = range(size) if sampler is None else sampler
        self.shuffle, self.seed, self.epoch = shuffle, seed, 0

    def __len__(self) -> int:
        return len(self.sampler)

    def __iter__(self) -> Iterator[int]:
        """The indices of the latest pass."""
        return (key[1] for key in self.keys(self.epoch))

    def keys(self, epoch: int) -> list[Key]:
        """The epoch goes with each index, to reach persistent workers."""
        self.epoch = epoch
        if type(self.sampler) is range:  # It neither draws nor repeats.
            order = list(self.sampler)
            if self.shuffle:
                random.Random(seeds_of(0, self.seed, epoch)[0]).shuffle(order)
            return [(epoch, index, 1) for index in order]

        with private_draws() as seed:
            _seed(seed, 0, self.seed, epoch)
            order = [int(index) for index in self.sampler]

        keys, seen = [], dict.fromkeys(order, 0)
        for index in order:
            seen[index] += 1
            keys.append((epoch, index, seen[index]))
        return keys


class _Samples:
    """The data set as a pass and its workers see it."""
    dataset: Any
    seed: int

    def __init__(self, dataset: Any, seed: int) -> None:
        vars(self).update(dataset=dataset, seed=seed)

    def __len__(self) -> int:
        return len(self.dataset)

    def __getitem__(self, key: Any) -> Any:
        return self.__getitems__([key])[0]

    def __getitems__(self, keys: list[Any]) -> list[Any]:
        if not all(isinstance(key, tuple) for key in keys):
            return [self.dataset[key] for key in keys]  # In `worker_init_fn`.
        if _draws_nothing(self.dataset):
            return [self.dataset[key[1]] for key in keys]
        samples = []
        with private_draws() as seed:
            for key in keys:
                _seed(seed, 1, self.seed, *key)
                samples.append(self.dataset[key[1]])
        return samples

    def __getattr__(self, name: str) -> Any:
        if name.startswith('__') or name == 'dataset':
            raise AttributeError(name)
        return getattr(self.dataset, name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self.dataset, name, value)


def _draws_nothing(dataset: Any) -> bool:
    while type(dataset) is Subset:
        dataset = dataset.dataset
    if type(dataset) in (list, tuple):
        return True
    kind: Any = type(stored_graphs(dataset))
    return any(
        issubclass(kind, base) and kind.__init__ is base.__init__
        and kind.__copy__ is base.__copy__ for base in (Data, HeteroData))


def _seed(seed: Seed, *key: int) -> None:
    python, numpy, cpu, _ = seeds_of(*key)
    seed(cpu, python, numpy)
