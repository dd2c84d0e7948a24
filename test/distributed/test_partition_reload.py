import pytest
import torch

import torch_geometric.typing
from torch_geometric.data import HeteroData
from torch_geometric.distributed import (
    DistContext,
    DistNeighborSampler,
    LocalFeatureStore,
    LocalGraphStore,
    Partitioner,
)
from torch_geometric.loader import ClusterData


@pytest.fixture
def stores(tmp_path, monkeypatch):
    monkeypatch.setattr(ClusterData, '_metis', lambda *_: torch.arange(8) % 2)
    data = HeteroData(a=dict(x=torch.arange(4.).view(-1, 1)),
                      b=dict(x=torch.ones(4, 1)))
    data['a', 'to', 'b'].edge_index = torch.arange(4).repeat(2, 1)
    data['b', 'to', 'a'].edge_index = torch.arange(4).repeat(2, 1)
    Partitioner(data, 2, str(tmp_path)).generate_partition()
    return [
        cls.from_partition(str(tmp_path), 1)
        for cls in (LocalFeatureStore, LocalGraphStore)
    ]


def test_typed_partitions_load(stores):
    assert stores[0].get_tensor('a', 'x').tolist() == [[1], [3]]
    assert stores[1].edge_pb['a', 'to', 'b'].tolist() == [0, 1, 0, 1]


def test_the_sampler_warns_and_says_what_it_needs(stores, monkeypatch):
    monkeypatch.setattr(torch_geometric.typing, 'WITH_COMPILED_PYG_LIB', False)
    with pytest.warns(UserWarning, match='deprecated'):
        sampler = DistNeighborSampler(DistContext(0, 0, 1, 1, 'group'), stores,
                                      [1])
    with pytest.raises(ImportError, match='pyg-lib.*OnDiskGraph'):
        sampler.init_sampler_instance()
