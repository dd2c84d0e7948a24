import pytest
import torch

from torch_geometric.data import Data, OnDiskDataset
from torch_geometric.loader import DataLoader


def filled(root, cls=OnDiskDataset):
    dataset = cls(str(root))
    dataset.extend([Data(y=torch.tensor([i]), num_nodes=1) for i in range(10)])
    return dataset


def served(dataset, **kwargs):
    return [int(y) for b in DataLoader(dataset, 3, **kwargs) for y in b.y]


@pytest.mark.parametrize('pick, wanted', [
    (lambda d: d[6:], [6, 7, 8, 9]),
    (lambda d: d[[5, 2, 5]], [5, 2, 5]),
    (lambda d: d[2:][::3], [2, 5, 8]),
    (lambda d: torch.utils.data.Subset(d[5:], [3, -1]), [8, 9]),
])
def test_a_loader_serves_the_subset(tmp_path, pick, wanted):
    assert served(pick(filled(tmp_path))) == wanted


def test_a_loader_serves_the_shuffle(tmp_path):
    dataset, order = filled(tmp_path).shuffle(return_perm=True)
    assert served(dataset) == order.tolist()


def test_a_loader_calls_the_get_of_a_subclass(tmp_path):
    class Negated(OnDiskDataset):
        def get(self, idx):
            return super().get(idx).apply(torch.neg)

    assert served(filled(tmp_path, Negated)[8:]) == [-8, -9]


def test_appending_to_a_slice_overwrites_nothing(tmp_path):
    dataset = filled(tmp_path)
    with pytest.raises(ValueError, match='whole dataset'):
        dataset[:2].append(dataset[9])
    assert served(dataset) == list(range(10))
