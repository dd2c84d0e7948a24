"""What the operations for sampling and point clouds share."""
import math

import numpy as np
import pytest
import torch

from torch_geometric import _ops
from torch_geometric._ops.ranges import first_not, spread
from torch_geometric._ops.reference import draws
from torch_geometric._ops.relation import Relation, ordered_times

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
    ('Found node 2', lambda: Relation(PTR, INDEX, 2)),
    ('Found node -1', lambda: Relation(PTR, INDEX - 1, 3)),
    ('must rise', lambda: Relation(torch.tensor([0, 3, 2, 5]), INDEX, 3)),
    ('must rise', lambda: Relation(PTR, INDEX[:4], 3)),
    ('must be integers', lambda: Relation(PTR, INDEX.float(), 3)),
    ('into node 2 .* not sorted by time',
     lambda: Relation(PTR, INDEX, 3).set_time(torch.tensor([5, 6, 1, 3, 2]))),
    ('weight -1', lambda: Relation(PTR, INDEX, 3).set_weight(INDEX - 1.0)),
    ('weight nan', lambda: Relation(PTR, INDEX, 3).set_weight(0 * INDEX / 0)),
    ('one weight for each', lambda: Relation(PTR, INDEX, 3).set_weight(PTR)),
    ('NaN', lambda: ordered_times(torch.tensor([math.nan]), True)),
])
def test_bad_edges_are_refused(message, make):
    with pytest.raises((IndexError, TypeError, ValueError), match=message):
        make()


@pytest.mark.skipif(bool(_ops.why_missing('native')), reason='it is not built')
def test_the_core_takes_only_what_it_can_read():
    from torch_geometric._ops.native import library

    for tensor in (INDEX[::2], INDEX.float()):
        with pytest.raises(TypeError, match='contiguous'):
            library.describe_index(tensor)
    with pytest.raises(IndexError):
        library.take([])  # No call has left a result.
