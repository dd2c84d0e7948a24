import multiprocessing
import os
import weakref

import pytest
import torch

from torch_geometric._ops.sparse.cache import CSR_CACHE, CSRCache
from torch_geometric._ops.sparse.csr import CSR
from torch_geometric.testing import onlyLinux

INDEX = torch.tensor([3, 0, 3, 1, 3, 0])


@pytest.mark.parametrize('size', [7, 2**16, 2**16 + 2])
@pytest.mark.parametrize('is_sorted', [False, True])
@pytest.mark.parametrize('has_numpy', [True, False])
def test_a_plan_is_the_stable_sort(monkeypatch, size, is_sorted, has_numpy):
    monkeypatch.setattr(torch.Tensor, 'is_cpu', has_numpy)  # Or as on a GPU.
    torch.manual_seed(0)
    index = torch.tensor([0, 2, 5, size - 1])[torch.randint(4, (300, ))]
    index = index.sort().values if is_sorted else index
    csr = CSR(index, size)
    assert csr.order.tolist() == sorted(range(300),
                                        key=index.tolist().__getitem__)
    assert csr.count.tolist() == index.bincount(minlength=size).tolist()


def test_the_pattern_holds_each_pair_once():
    torch.manual_seed(0)
    rows = CSR(torch.randint(4, (30, )) * 2, 8)
    for _ in range(2):  # One csr of the rows meets other columns.
        columns = CSR(torch.randint(3, (30, )), 3)
        pairs = list(
            zip(rows.index.tolist(), columns.index.tolist(), strict=True))
        ptr, stored, entry = rows.coalesced(columns)
        entries = list(
            zip(
                torch.repeat_interleave(ptr.diff()).tolist(), stored.tolist(),
                strict=True))
        assert entries == sorted(set(pairs))
        assert [entries[i] for i in entry] == pairs
        assert rows.neighbors(columns).tolist() == [
            column for _, column in sorted(pairs, key=lambda pair: pair[0])
        ]


@pytest.mark.parametrize('has_digest', [True, False])
def test_a_plan_is_found_by_all_of_its_content(monkeypatch, has_digest):
    monkeypatch.setattr(torch.Tensor, 'is_cpu', has_digest)  # Or as on a GPU.
    cache, index = CSRCache(), (torch.arange(1000) // 2 % 7)[::2]
    first = cache.get(index, 7)
    assert cache.get(index.clone(), 7) is first
    assert cache.get(index, 8).size == 8
    assert cache.get(index.int(), 7).index.dtype == torch.int32
    for place in [1, 250, 499]:  # A key of samples lacks these.
        index.numpy()[place] = 6
        assert cache.get(index, 7).index[place] == 6 != first.index[place]


def test_a_plan_holds_no_tensor_of_inference_mode():
    with torch.inference_mode():
        csr = CSR(INDEX.clone(), 4)
        held = [csr.index, csr.count, csr.neighbors(csr), *csr.coalesced(csr)]
    assert not any(tensor.is_inference() for tensor in held)


def test_a_hit_takes_no_room():
    cache = CSRCache(limits=((16, 2 * CSR(INDEX, 4).max_bytes), ))
    CSRs = [cache.get(index, 4) for index in [INDEX, INDEX.flip(0)] * 3]
    assert CSRs[-2:] == CSRs[:2]


def test_the_cache_is_bounded():
    cache = CSRCache(limits=((3, 2**20), (10, 0)))
    first = cache.get(INDEX, 4)
    for size in range(5, 50):
        cache.get(INDEX, size)
        assert cache.get(INDEX, 4) is first
    assert len(cache) == 3

    cache = CSRCache(limits=((16, 2 * first.max_bytes), ))
    for index in [INDEX.flip(0), INDEX.roll(1), INDEX, INDEX.repeat(2)]:
        cache.get(index, 4)
    assert len(cache) == 2

    _, pad, unsort = first.buckets
    held = [first.index, first.order, first.ptr, first.count, *pad, *unsort]
    held += [first.neighbors(first), *first.coalesced(first)]
    assert sum(tensor.nbytes for tensor in held) <= first.max_bytes


def test_a_huge_graph_is_sorted_once_while_it_lives():
    def add_up(index):
        return weakref.ref(cache.get(index[0], 4))

    cache = CSRCache(limits=((16, 1), ))
    edges = [INDEX.repeat(2, count) for count in range(1, 8)]
    first = add_up(edges[0])
    assert first() is not None and add_up(edges[0])() is first()
    CSRs = [add_up(index) for index in edges]
    assert [csr() is not None for csr in CSRs] == [False] + [True] * 6
    edges.clear()
    assert not any(csr() for csr in CSRs)


@onlyLinux
@pytest.mark.filterwarnings('ignore:.*multi-threaded')
def test_the_cache_after_fork():
    CSR_CACHE.get(INDEX, 4)
    child = multiprocessing.get_context('fork').Process(
        target=lambda: os._exit(len(CSR_CACHE) + CSR_CACHE._lock.locked()))
    with CSR_CACHE._lock:
        child.start()
    child.join()
    assert child.exitcode == 0
