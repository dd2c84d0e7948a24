import functools
import multiprocessing
import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from torch.utils.data import DataLoader

from torch_geometric.loader._keyed import KeyedLoader, PerRankLoader


def noisy(index):
    return index, torch.rand(()).item(), random.random(), np.random.rand()


def epochs(count=3, stop=None, **options):
    options = {'batch_size': 3, 'shuffle': True, **options}
    loader = KeyedLoader(range(20), collate_fn=noisy, **options)
    out = []
    for _ in range(count):
        # A model draws between two batches, and workers ask ahead.
        steps = zip(range(stop or len(loader)), loader, strict=False)
        out.append([(batch, torch.rand(()).item()) for _, batch in steps])
    return out


@pytest.mark.parametrize('stop', [None, 2])
@pytest.mark.parametrize('options', [
    dict(num_workers=1),
    dict(num_workers=2, persistent_workers=True),
])
def test_workers_change_nothing(options, stop):
    torch.manual_seed(1)
    expected = epochs(stop=stop)
    torch.manual_seed(1)
    assert epochs(stop=stop, **options) == expected


def test_each_batch_and_epoch_has_draws_of_its_own():
    batches = [batch for epoch in epochs() for batch, _ in epoch]
    assert all(len({batch[i] for batch in batches}) == 21 for i in (1, 2, 3))
    orders = [[i for batch in batches[k:k + 7] for i in batch[0]]
              for k in (0, 7)]
    assert orders[0] != orders[1]
    assert sorted(orders[0]) == sorted(orders[1]) == list(range(20))


def test_a_resumed_run_equals_an_unbroken_one():
    options = dict(num_workers=2, persistent_workers=True)
    torch.manual_seed(1)
    unbroken = epochs(3, **options)
    torch.manual_seed(1)
    epochs(1, **options)
    assert epochs(2, **options) == unbroken[1:]


def test_a_given_generator_decides_alone():
    def run(seed, **options):
        torch.manual_seed(seed)
        out = epochs(generator=torch.Generator().manual_seed(5), **options)
        return [[batch for batch, _ in epoch] for epoch in out]

    assert run(1) == run(2, num_workers=2, persistent_workers=True)


def test_the_generators_of_python_and_numpy_are_left_alone():
    before = random.getstate(), np.random.get_state()[1:3]
    epochs(1)
    assert random.getstate() == before[0]
    np.testing.assert_equal(np.random.get_state()[1:3], before[1])


def test_the_options_of_a_data_loader_work():
    for options in [
            dict(batch_size=None),
            dict(batch_size=3, drop_last=True),
            dict(batch_sampler=[[4, 1], [0]]),
            dict(sampler=[3, 2, 2], batch_size=2),
    ]:
        ours, plain = (cls(range(5), collate_fn=str, **options)
                       for cls in (KeyedLoader, DataLoader))
        assert list(ours) == list(plain)
        assert len(iter(ours)) == len(plain)


def test_persistent_workers_end_with_their_loader():
    loader = KeyedLoader(range(4), num_workers=1, persistent_workers=True)
    before = set(multiprocessing.active_children())
    batches = iter(loader)
    del loader
    assert len(list(batches)) == 4
    worker, = set(multiprocessing.active_children()) - before
    del batches
    assert not worker.is_alive()


@pytest.mark.parametrize('steps', [0, 1])
def test_a_look_at_a_loader_with_its_own_generator(steps):
    def after_a_look(**options):
        loader = KeyedLoader(range(20), 10, True, collate_fn=noisy,
                             generator=torch.Generator().manual_seed(0),
                             **options)
        list(zip(range(steps), loader, strict=False))
        return list(loader)

    assert after_a_look() == after_a_look(num_workers=1)


def test_another_thread_makes_the_same_batches_and_reseeds_nothing():
    def states():
        return (torch.get_rng_state().tolist(), random.getstate(),
                np.random.get_state()[1].tolist())

    def collate(index):
        seen.append(states())
        return (index, torch.randint(99, (3, )).tolist(),
                torch.randn_like(torch.ones(2)).tolist())

    def one_pass():
        return list(
            KeyedLoader(range(9), 3, True, collate_fn=collate,
                        generator=torch.Generator().manual_seed(0)))

    seen = []
    expected, seen = one_pass(), []
    with ThreadPoolExecutor() as pool:
        assert pool.submit(one_pass).result() == expected
    assert seen == [states()] * 3


@pytest.mark.parametrize('cls', [KeyedLoader, PerRankLoader])
def test_ranks_share_the_order_but_no_draw(monkeypatch, cls):
    def on_rank(rank):
        monkeypatch.setattr(torch.distributed, 'get_rank', lambda: rank)
        torch.manual_seed(0)
        return list(cls(range(9), 3, True, collate_fn=noisy))

    monkeypatch.setattr(torch.distributed, 'is_initialized', lambda: True)
    monkeypatch.setattr(torch.distributed, 'get_world_size', lambda: 3)
    passes = [on_rank(rank) for rank in range(3)]
    assert on_rank(1) == passes[1]
    assert len({str([batch[0] for batch in one]) for one in passes}) == 1
    assert len({x for one in passes for b in one for x in b[1:]}) == 27


def test_a_worker_that_is_spawned_gets_a_loader_that_has_started():
    loader = KeyedLoader([1, 2], num_workers=1,
                         multiprocessing_context='spawn')
    # As a sampler's, this holds the loader.
    loader.collate_fn = functools.partial(max, default=loader)
    assert list(loader) == [1, 2]
