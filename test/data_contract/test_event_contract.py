"""`TemporalData` against a sorted list of its events."""
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from torch_geometric.data import Batch, TemporalData

QUICK = settings(derandomize=True, database=None, deadline=None,
                 max_examples=40)
TIMES = st.lists(st.integers(0, 9), max_size=8)


def events(times):
    tags = torch.arange(len(times))
    return TemporalData(tags, tags + 9, torch.tensor(times, dtype=torch.long),
                        tags.view(-1, 1) / 2, names=[*map(str, tags.tolist())])


def rows(data):
    assert data.names == [*map(str, data.src.tolist())]
    assert (data.dst - 9).equal(data.src)
    assert (2 * data.msg).flatten().tolist() == data.src.tolist()
    return list(zip(data.t.tolist(), data.src.tolist(), strict=True))


@QUICK
@given(TIMES, st.integers(0, 9), st.integers(0, 9), st.slices(8))
def test_each_method_moves_whole_events(times, start, end, part):
    data = events(times)
    listed = rows(data)
    assert rows(data.sort_by_time()) == sorted(listed)
    assert data.is_sorted_by_time() == (listed == sorted(listed))
    assert rows(data.up_to(end)) == [x for x in listed if x[0] <= end]
    assert rows(data.snapshot(
        start, end)) == [x for x in listed if start <= x[0] <= end]
    assert rows(data[part]) == listed[part]
    assert rows(data.clone()) == rows(data) == listed


@QUICK
@given(TIMES.filter(len), TIMES.filter(len))
def test_splits_and_batches(times, others):
    parts = [rows(part) for part in events(times).train_val_test_split()]
    assert sum(parts, []) == sorted(rows(events(times)))
    batch = Batch.from_data_list([events(times), events(others)])
    assert rows(batch.sort_by_time()[-1]) == sorted(rows(events(others)))
