import pytest
import torch

from torch_geometric.data import Batch, Data, HeteroData, TemporalData

TIME = torch.tensor([30, 10, 20])


def events(t=TIME):
    return TemporalData(src=torch.arange(len(t)), dst=torch.arange(len(t)) + 9,
                        t=t, note=[f'at {x}' for x in t.tolist()])


def test_times_of_nodes_move_the_edges():
    data = Data(x=torch.tensor([7, 8, 9]), time=TIME,
                edge_index=torch.tensor([[0, 1], [1, 2]]))
    out = data.sort_by_time()
    assert out.x[out.edge_index].t().tolist() == [[7, 8], [8, 9]]
    assert data.up_to(20).edge_index.tolist() == [[0], [1]]
    assert data.snapshot(0, 5).up_to(3).num_nodes == 0


def test_times_of_one_type_move_the_edges_of_each():
    data = HeteroData(a={'time': TIME, 'num_nodes': 3}, b={'num_nodes': 1})
    data['b', 'a'].edge_index = torch.tensor([[0, 0], [0, 2]])
    assert data.sort_by_time()['b', 'a'].edge_index[1].tolist() == [2, 1]
    assert data.snapshot(15, 25)['b', 'a'].edge_index.tolist() == [[0], [0]]


def test_a_time_of_no_level_is_refused():
    with pytest.raises(ValueError, match="'time' must have one entry"):
        Data(x=torch.ones(5), time=TIME).sort_by_time()


def test_events_go_by_their_timestamps():
    assert not events().is_sorted_by_time()
    assert events().sort_by_time().note == ['at 10', 'at 20', 'at 30']
    assert events().up_to(20).src.tolist() == [1, 2]
    assert events().snapshot(15, 30).dst.tolist() == [9, 11]
    batch = Batch.from_data_list([events(), events(TIME + 1)]).up_to(20)
    assert [x.t.tolist() for x in batch.to_data_list()] == [[10, 20], [11]]


@pytest.mark.parametrize('index, wanted', [
    (-1, [20]),
    (torch.tensor(1), [10]),
    ([], []),
    ([True, False, True], [30, 20]),
    (torch.tensor([-1, 0]).int(), [20, 30]),
    (slice(None, None, -1), [20, 10, 30]),
])
def test_events_are_indexed_as_a_list(index, wanted):
    out = events()[index]
    assert out.t.tolist() == wanted
    assert out.note == [f'at {t}' for t in wanted]


@pytest.mark.parametrize('start', [0, 1_700_000_000])
def test_a_split_goes_by_time_in_any_order(start):
    t = torch.tensor([8, 1, 6, 3, 7, 2, 5, 4])
    parts = events(t + start).train_val_test_split(0.25, 0.25)
    assert [(x.t - start).tolist() for x in parts] == [[1, 2, 3, 4], [5, 6],
                                                       [7, 8]]  # yapf: disable


def test_the_size_holds_each_event():
    src, dst = torch.tensor([0, 2]), torch.tensor([4, 1])
    data = TemporalData(src=src, dst=dst, t=torch.arange(2))
    assert data.size() == (3, 5) and data[:0].size() == (0, 0)
