import io
import pickle

import numpy as np
import pytest
import torch

from torch_geometric.data import (
    Batch,
    Data,
    HeteroData,
    InMemoryDataset,
    TemporalData,
)
from torch_geometric.testing import withPackage


def plain():
    return Data(x=torch.randn(3, 2), edge_index=torch.tensor([[0], [2]]),
                name='a')


def typed():
    data = HeteroData()
    data['v'].x = torch.randn(3, 2)
    data['v', 'v'].edge_index = torch.tensor([[0], [2]])
    return data


def temporal():
    return TemporalData(src=torch.arange(3), dst=torch.arange(3),
                        t=torch.rand(3))


def reopened(value):
    file = io.BytesIO()
    torch.save(value, file)
    file.seek(0)
    return torch.load(file, weights_only=True)


def assert_same(a, b):
    assert type(a).__name__ == type(b).__name__ and str(a) == str(b)
    for x, y in zip(a.stores, b.stores, strict=True):
        for key, value in x.items():
            assert (value.equal(y[key])
                    if torch.is_tensor(value) else value == y[key])


@pytest.mark.parametrize('make', [plain, typed, temporal])
def test_graphs_and_batches_open_with_the_default(make):
    data = make()
    assert_same(reopened(data), data)
    batch = Batch.from_data_list([data, make()])
    assert_same(reopened(batch), batch)
    assert_same(reopened(batch).get_example(0), data)


def test_a_collated_dataset_opens_after_it_was_used():
    data, slices = InMemoryDataset.collate([plain(), plain()])
    assert data.is_node_attr('x')
    found = reopened((data, slices))
    assert_same(found[0], data)
    assert found[1]['x'].tolist() == [0, 3, 6]


@withPackage('torch>=2.6')
@pytest.mark.parametrize('is_registered', [False, True])
def test_arrays_of_numbers_open(is_registered):
    arrays = [
        np.arange(6).reshape(2, 3).T,
        np.array(['a', 'bc']),
        np.ones(2, '>f4'),
        np.float32(0.5)
    ]
    own = [np.ndarray, np.dtype, arrays[0].__reduce__()[0]] * is_registered
    with torch.serialization.safe_globals(own):
        found = reopened(Data(arrays=arrays)).arrays
    for x, y in zip(found, arrays, strict=True):
        assert np.array_equal(x, y) and x.dtype.kind == y.dtype.kind


class Addresses:
    def __reduce__(self):
        return np.ndarray, ((0, ), 'O', b'')


@pytest.mark.parametrize('value', [Addresses(), np.array([None])])
def test_arrays_of_objects_do_not(value):
    with pytest.raises(pickle.UnpicklingError):
        reopened(value)
