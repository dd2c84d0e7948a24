import numpy as np
import pytest
import torch

from torch_geometric.data import Batch, Data, InMemoryDataset

GRAPHS = [Data(x=torch.tensor([i, i])) for i in range(4)]
MASK = [False, True, False, True]


def stored():
    dataset = InMemoryDataset()
    dataset.data, dataset.slices = dataset.collate(GRAPHS)
    return dataset


@pytest.mark.parametrize('make',
                         [stored, lambda: Batch.from_data_list(GRAPHS)])
def test_an_index_means_what_it_means_for_a_tensor(make):
    for index in (MASK, list(np.array(MASK)), list(torch.tensor(MASK)),
                  [1, -1], torch.tensor([-3, 3]).int(), slice(-3, None, 2)):
        assert [int(graph.x[0]) for graph in make()[index]] == [1, 3]
    assert [make()[i].x.tolist() for i in (-1, -4)] == [[3, 3], [0, 0]]
    for index in (4, -5, MASK[:3]):
        with pytest.raises(IndexError):
            make()[index]


def test_a_negative_index_does_not_spoil_the_cache():
    dataset = stored()
    assert dataset.get(-2).x.tolist() == dataset[2].x.tolist() == [2, 2]
