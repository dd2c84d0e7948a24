"""What the operations for sampling and point clouds share."""
import ctypes
import math
import subprocess
import sys

import numpy as np
import pytest
import torch

from torch_geometric import Index, _ops
from torch_geometric._ops.backends.reference import rng as draws
from torch_geometric._ops.backends.reference.ranges import first_not, spread
from torch_geometric._ops.sampling.csc_graph import CSCGraph, ordered_times
from torch_geometric._ops.sparse import cache
from torch_geometric._ops.sparse.index import ScatterIndex

PTR, INDEX = torch.tensor([0, 2, 2, 5]), torch.tensor([1, 2, 0, 1, 1])


def test_streams_are_splitmix64():
    # The published first outputs for the seed 1234567.
    assert draws.branch(1234567, np.arange(3)).tolist() == [
        6457827717110365317, 3203168211198807973, 9817491932198370423
    ]


@pytest.mark.parametrize('limit', [1, 5, 40_000, 2**32 + 1, 2**62 - 3])
def test_a_draw_is_the_upper_half_of_the_product(limit):
    bits = draws.branch(7, np.arange(200)).tolist()
    drawn = draws.below(7, np.arange(200), limit)
    assert drawn.tolist() == [x * limit >> 64 for x in bits]


def test_ranges():
    owner, places = spread(np.array([4, 9, 0]), np.array([2, 0, 1]))
    assert (owner.tolist(), places.tolist()) == ([0, 0, 2], [4, 5, 0])
    values = np.array([1, 3, 3, 7, 0, 9])
    found = first_not(np.array([0, 4, 2]), np.array([4, 6, 2]),
                      lambda i, at: values[at] <= 3)
    assert found.tolist() == [3, 5, 2]


def test_times_keep_their_order_as_integers():
    time = torch.tensor([-math.inf, -2.5, -1e-30, -0.0, 0.0, 0.5, 3, math.inf])
    keys = ordered_times(time, as_float=True)
    assert torch.equal(keys[:, None] <= keys, time[:, None] <= time)
    whole = torch.tensor([-3, -2, 0, 1, 3])
    assert torch.equal(whole[:, None] <= ordered_times(time, as_float=False),
                       whole[:, None] <= time)


@pytest.mark.parametrize('message, make', [
    ('Found node 2', lambda: CSCGraph(PTR, INDEX, 2)),
    ('Found node -1', lambda: CSCGraph(PTR, INDEX - 1, 3)),
    ('must rise', lambda: CSCGraph(torch.tensor([0, 3, 2, 5]), INDEX, 3)),
    ('must rise', lambda: CSCGraph(PTR, INDEX[:4], 3)),
    ('must be integers', lambda: CSCGraph(PTR, INDEX.float(), 3)),
    ('into node 2 .* not sorted by time',
     lambda: CSCGraph(PTR, INDEX, 3).set_time(torch.tensor([5, 6, 1, 3, 2]))),
    ('weight -1', lambda: CSCGraph(PTR, INDEX, 3).set_weight(INDEX - 1.0)),
    ('weight nan', lambda: CSCGraph(PTR, INDEX, 3).set_weight(0 * INDEX / 0)),
    ('one weight for each', lambda: CSCGraph(PTR, INDEX, 3).set_weight(PTR)),
    ('NaN', lambda: ordered_times(torch.tensor([math.nan]), True)),
])
def test_bad_edges_are_refused(message, make):
    with pytest.raises((IndexError, TypeError, ValueError), match=message):
        make()


needs_core = pytest.mark.skipif(bool(_ops.why_missing('native')),
                                reason='it is not built')


@needs_core
def test_the_core_takes_only_what_it_can_read():
    from torch_geometric._ops.backends.native import ffi

    with pytest.raises(TypeError, match='needs one of'):
        ffi.describe_index(INDEX.float())
    with pytest.raises(IndexError):
        ffi.take([])  # No call has left a result.


@needs_core
@pytest.mark.parametrize('make, values', [
    (lambda: torch.arange(4.0)[::2], [0, 2]),
    (lambda: torch.tensor([1j]).conj().imag, [-1]),
    (lambda: torch._efficientzerotensor(2), [0, 0]),
    (lambda: Index([3, 4]), [3, 4]),
])
def test_each_argument_is_made_real_and_dense(make, values):
    from torch_geometric._ops.backends.native import ffi

    tensor = make()
    words = ffi.describe(tensor, tensor.dtype)
    kind = ctypes.c_float if tensor.is_floating_point() else ctypes.c_int64
    assert [*(kind * words[1]).from_address(ffi.pack(words)[0])] == values


@needs_core
def test_a_tensor_whose_storage_was_freed_is_refused():
    from torch_geometric._ops.backends.native import ffi

    x = torch.ones(4, 4)
    views = x, x.t()
    x.untyped_storage().resize_(8)
    for view in views:
        with pytest.raises(RuntimeError, match='no memory for its values'):
            ffi.tables(view)


@needs_core
def test_a_call_of_another_size_or_version_is_refused(monkeypatch):
    from torch_geometric._ops.backends.native import ffi

    ffi.call('pyg_use_large_pages', [0, 0])
    with pytest.raises(ImportError, match='another build'):
        ffi.call('pyg_use_large_pages', [0])
    monkeypatch.setattr(ffi, 'VERSION', ffi.VERSION + 1)
    with pytest.raises(ImportError, match='another build'):
        ffi.call('pyg_use_large_pages', [0, 0])


@needs_core
def test_each_thread_flushes_denormals_as_the_caller_does():
    x, edges = torch.full((400, 64), 1e-39), torch.randint(400, (2, 60_000))
    graph, threads = _ops.Edges.between(edges[0], 400, edges[1],
                                        400), torch.get_num_threads()
    torch.set_num_threads(2)
    try:
        assert graph.aggregate(x).all()  # This starts the threads.
        if not torch.set_flush_denormal(True):
            pytest.skip('this processor cannot')
        outs = [graph.aggregate(x) for _ in range(10)]
    finally:
        torch.set_flush_denormal(False)
        torch.set_num_threads(threads)
    assert not any(out.view(torch.int32).any() for out in outs)


FORKED = """
import os, signal, torch
import torch_geometric
torch.set_num_threads(2)
torch.ones(2**20).exp()
x, edges = torch.ones(200, 128), torch.randint(200, (2, 15_000))
if (child := os.fork()) == 0:
    signal.alarm(60)
    from torch_geometric._ops import Edges
    out = Edges.between(edges[0], 200, edges[1], 200).aggregate(x)
    os._exit(int(out[:, 0].numpy().sum() != 15_000))
assert os.waitpid(child, 0)[1] == 0
"""


@needs_core
@pytest.mark.skipif(sys.platform != 'linux', reason='needs fork')
def test_a_forked_child_may_be_the_first_to_need_the_core():
    subprocess.run([sys.executable, '-c', FORKED], check=True)


@pytest.mark.parametrize('adds_loops', [False, True])
def test_no_thread_count_changes_a_sort(adds_loops, monkeypatch):
    csr = pytest.importorskip('torch_geometric._ops.backends.native.csr',
                              exc_type=ImportError)
    size, count = 500, 400_000
    ends = (torch.rand(2, count)**3 * size).long()

    def sort(threads):
        monkeypatch.setattr(torch, 'get_num_threads', lambda: threads)
        _ops.empty_cache()
        source, target = (ScatterIndex(end, size) for end in ends)
        return [(graph.ptr, graph.entries)
                for graph in (csr.packed(target, source, adds_loops),
                              csr.transposed(source, target, adds_loops))]

    expected = sort(1)
    if not adds_loops:
        assert expected[0][1][:, 1].equal(ends[1].argsort(stable=True).int())
    for threads in (2, 7):
        torch.testing.assert_close(sort(threads), expected, rtol=0, atol=0)


def test_threads_find_the_same_csr_and_see_each_edit(monkeypatch):
    monkeypatch.setattr(cache, '_PIECE', 4)
    index = torch.zeros(18, dtype=torch.long)
    csr = _ops.cached_csr(index, 2)
    monkeypatch.setattr(torch, 'get_num_threads', lambda: 3)
    assert _ops.cached_csr(index, 2) is csr
    for edited in torch.eye(18, dtype=torch.long):
        assert _ops.cached_csr(edited, 2).index.equal(edited.int())
