import pytest
import torch

from torch_geometric import seed_everything
from torch_geometric.data import Data
from torch_geometric.transforms import RandomLinkSplit
from torch_geometric.utils import negative_sampling

NODES = torch.arange(10)
RING = torch.stack([NODES, NODES.roll(1)])
RING = torch.cat([RING, RING.flip(0)], dim=1)


def test_a_pair_is_labelled_once_in_an_undirected_split():
    for seed in range(20):
        seed_everything(seed)
        splits = RandomLinkSplit(3, 3, is_undirected=True)(Data(
            edge_index=RING, num_nodes=10))
        pairs = torch.cat([split.edge_label_index for split in splits], dim=1)
        assert pairs.sort(dim=0).values.unique(dim=1).shape == pairs.shape


@pytest.mark.parametrize('method', ['sparse', 'dense'])
@pytest.mark.parametrize('undirected', [False, True])
def test_no_samples_are_an_empty_index(method, undirected):
    out = negative_sampling(RING, 10, 0, method, undirected)
    assert out.shape == (2, 0) and out.dtype == torch.long
