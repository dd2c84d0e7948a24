import pytest
import torch

from torch_geometric.data import Data, InMemoryDataset
from torch_geometric.loader import ImbalancedSampler


def binary(data):
    return Data(y=(data.y > 0).squeeze())


class Binary(InMemoryDataset):
    def get(self, idx):
        return binary(super().get(idx))


@pytest.mark.parametrize('make',
                         [Binary, lambda: InMemoryDataset(transform=binary)])
def test_labels_as_served(make):
    dataset = make()
    dataset.data, dataset.slices = dataset.collate(
        [Data(y=torch.tensor([i])) for i in range(5)])
    assert ImbalancedSampler(dataset).weights.tolist() == [1] + [0.25] * 4
