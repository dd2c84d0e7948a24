import pytest
import torch

from torch_geometric.data import Data
from torch_geometric.loader import DataListLoader, DenseDataLoader

GRAPHS = [Data(x=torch.tensor([i])) for i in range(8)]


def values(batches):
    def read(batch):
        is_list = isinstance(batch, list)
        return [int(data.x) for data in batch] if is_list else batch.x.tolist()

    return list(map(read, batches))


@pytest.mark.parametrize('cls', [DataListLoader, DenseDataLoader])
@pytest.mark.parametrize('options', [
    {},
    dict(num_workers=1, persistent_workers=True),
])
def test_the_rest_of_the_second_epoch(cls, options):
    first, second = (cls(GRAPHS, 2, True, **options) for _ in range(2))
    list(first)
    next(batches := iter(first))
    second.load_state_dict(first.state_dict())
    rest = values(batches)
    assert len(rest) == 3 and values(second) == rest
