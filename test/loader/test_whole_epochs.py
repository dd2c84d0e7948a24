import torch

from torch_geometric.loader import CachedLoader, PrefetchLoader


class Counting:
    passes = 0

    def __iter__(self):
        self.passes += 1
        return iter(range(3))


def test_an_epoch_that_was_cut_short_is_not_cached():
    loader = CachedLoader(Counting())
    next(iter(loader))
    assert [[*iter(loader)] for _ in range(2)] == [[0, 1, 2]] * 2
    assert loader.loader.passes == 2


def test_an_epoch_that_stops_at_its_last_batch_is_cached():
    loader = CachedLoader([0, 1], transform=lambda _: object())
    batches = iter(loader)
    assert [next(batches), next(batches)] == list(loader)


def test_a_cached_tuple_is_not_transposed():
    (x, y), = CachedLoader([(torch.arange(3), torch.ones(2))])
    assert (x.tolist(), y.tolist()) == ([0, 1, 2], [1, 1])


def test_nothing_to_prefetch():
    assert list(PrefetchLoader([], 'cpu')) == []
