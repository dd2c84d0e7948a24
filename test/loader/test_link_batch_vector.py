import pytest
import torch

from torch_geometric.data import Data, HeteroData
from torch_geometric.loader import LinkNeighborLoader
from torch_geometric.testing import onlyNeighborSampler

EDGES = torch.tensor([[0, 1, 2, 3], [4, 5, 6, 7]])


@onlyNeighborSampler
@pytest.mark.parametrize('ratio, expected', [(0.5, [0, 1, 2, 3, 0, 1]),
                                             (1.25, [0, 1, 2, 3] * 2 + [0])])
@pytest.mark.parametrize('target', [None, 'a', 'b'])
def test_both_ends_are_in_one_graph(target, ratio, expected):
    kwargs = dict(batch_size=4, disjoint=True, neg_sampling_ratio=ratio)
    if target is None:
        data = Data(edge_index=EDGES, num_nodes=8)
        batch, = LinkNeighborLoader(data, [2], **kwargs)
        stores = batch, batch, batch
    else:
        kind = ('a', 'to', target)
        data = HeteroData(a={'num_nodes': 8}, b={'num_nodes': 8})
        data[kind].edge_index = EDGES
        batch, = LinkNeighborLoader(data, [2], kind, **kwargs)
        stores = batch[kind], batch['a'], batch[target]
    for store, row in zip(stores[1:], stores[0].edge_label_index, strict=True):
        assert store.batch[row].tolist() == expected
