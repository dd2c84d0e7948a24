import pytest
import torch

from torch_geometric import nn
from torch_geometric.data import Data, HeteroData
from torch_geometric.loader import NeighborLoader, to_blocks


def test_the_seeds_get_the_result_of_the_whole_batch():
    data = Data(x=torch.randn(99, 3), edge_index=torch.randint(99, (2, 400)),
                edge_attr=torch.randn(400, 2))
    batch = next(iter(NeighborLoader(data, [3, 2, 2], batch_size=5)))
    x = whole = batch.x
    for block in to_blocks(batch):
        conv = nn.GATConv(3, 3, edge_dim=2)
        whole = whole + conv(whole, batch.edge_index, batch.edge_attr)
        x = block.dst(x) + conv(block.pair(x), block.edge_index,
                                block.edges(batch.edge_attr))
    torch.testing.assert_close(x, whole[:5])


def test_with_types():
    data = HeteroData({kind: dict(x=torch.randn(50, 3)) for kind in 'abc'})
    for source, target in ('ab', 'ba', 'cb', 'bc', 'aa'):
        data[source, 'to', target].edge_index = torch.randint(50, (2, 150))
    batch = next(iter(NeighborLoader(data, [2, 2, 2], 'a', batch_size=5)))
    x = whole = batch.x_dict
    for block in to_blocks(batch):
        conv = nn.HeteroConv({k: nn.SAGEConv(3, 3) for k in data.edge_types})
        whole = conv(whole, batch.edge_index_dict)
        x = conv(block.pair(x), block.edge_index)
    torch.testing.assert_close(x['a'], whole['a'][:5])
    assert len(x['b']) == 0


def test_a_batch_without_hops_is_refused():
    data = Data(edge_index=torch.tensor([[0], [1]]), num_nodes=2)
    batch = next(iter(NeighborLoader(data, [1], subgraph_type='induced')))
    with pytest.raises(ValueError, match='directional'):
        to_blocks(batch)
