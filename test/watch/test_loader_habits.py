"""What works with `DataLoader` works with `SeededLoader`."""
import pickle

import numpy as np
import pytest
import torch
from torch.utils.data import DistributedSampler, Subset

from pyg_stable import SeededLoader

pytestmark = pytest.mark.filterwarnings('ignore:.*(worker|multi-threaded)')


class Draws:
    shift = 0

    def __len__(self):
        return 6

    def __getitem__(self, i):
        return i + self.shift + float(torch.rand(()))


class Rolled:
    """It keeps its epoch under another name."""
    def set_epoch(self, epoch):
        self.start = epoch

    def __len__(self):
        return 6

    def __iter__(self):
        return ((self.start + i) % 6 for i in range(6))


class Slotted:
    __slots__ = 'epoch'
    __len__ = Rolled.__len__

    def set_epoch(self, epoch):
        self.epoch = epoch

    def __iter__(self):
        return ((self.epoch + i) % 6 for i in range(6))


def distributed():
    return DistributedSampler(Draws(), 1, 0)


def one_pass(loader):
    return torch.cat(list(loader)).tolist()


def passes(make, count=4):
    loader = SeededLoader(Draws(), 4, sampler=make())
    return [one_pass(loader) for _ in range(count)]


@pytest.mark.parametrize('make', [distributed, Rolled, Slotted])
def test_an_explicit_epoch_decides_the_next_pass(make):
    wanted = passes(make)
    loader = SeededLoader(Draws(), 4, sampler=make())
    for epoch in [2, 0, 1] if make is Slotted else [2, 2, 0, 0, 1]:
        loader.sampler.set_epoch(np.int64(epoch))
        assert one_pass(loader) == wanted[epoch]
    assert one_pass(loader) == wanted[2]

    loader.sampler.set_epoch(0)
    loader.set_epoch(1)
    assert one_pass(loader) == wanted[1]
    copied = pickle.loads(pickle.dumps(loader))
    copied.sampler.set_epoch(3)
    assert (one_pass(loader), one_pass(copied)) == (wanted[2], wanted[3])


def test_an_epoch_that_was_set_before_the_loader_was_built():
    sampler = distributed()
    sampler.set_epoch(3)
    loader = SeededLoader(Draws(), 4, sampler=sampler)
    assert one_pass(loader) == passes(distributed)[3]


@pytest.mark.parametrize('options', [
    dict(),
    dict(num_workers=1),
    dict(num_workers=1, persistent_workers=True),
])
def test_two_passes_at_once(options):
    loader = SeededLoader(Draws(), 4, sampler=distributed(), **options)
    both = zip(*zip(loader, loader, strict=True), strict=True)
    assert [*map(one_pass, both), one_pass(loader)] == passes(distributed, 3)


def test_the_data_set_is_the_callers():
    subset = Subset(Draws(), [1])
    loader = SeededLoader(subset)
    loader.dataset.dataset.shift = 10
    assert loader.dataset is subset and int(*one_pass(loader)) == 11


def test_a_numpy_seed():
    ours, theirs = (one_pass(SeededLoader(Draws(), 4, True, seed=seed))
                    for seed in (np.uint8(3), 3))
    assert ours == theirs
