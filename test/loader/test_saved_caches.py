import pytest
import torch

from torch_geometric.data import Data
from torch_geometric.loader import (
    ClusterData,
    ClusterLoader,
    GraphSAINTNodeSampler,
)
from torch_geometric.testing import withPackage
from torch_geometric.utils import to_undirected


def ring(step):
    node = torch.arange(12)
    edge_index = to_undirected(torch.stack([node, (node + step) % 12]))
    return Data(x=node, edge_index=edge_index)


@pytest.mark.parametrize('formats', [['csr'], ['csr', 'csc']])
def test_a_partition_serves_its_own_graph(tmp_path, monkeypatch, formats):
    runs = []
    monkeypatch.setattr(ClusterData, '_metis',
                        lambda *_: runs.append(1) or torch.arange(12) % 2)
    for step in [1, 5] * 2:
        for layout in formats:
            parts = ClusterData(ring(step), 2, save_dir=str(tmp_path),
                                log=False, sparse_format=layout)
            batch, = ClusterLoader(parts, batch_size=2)
            assert sorted(batch.x[batch.edge_index].t().tolist()) == ring(
                step).edge_index.t().tolist()
    assert len(runs) == 2 * len(formats)


@withPackage('torch_sparse')
def test_norms_serve_their_own_batch_size(tmp_path):
    for size in (1, 1000, 1000):
        loader = GraphSAINTNodeSampler(ring(1), size, sample_coverage=20,
                                       save_dir=str(tmp_path), log=False)
    # Each batch holds each node.
    assert loader.node_norm.allclose(torch.full((12, ), 1 / 12))
    assert len(list(tmp_path.iterdir())) == 2
