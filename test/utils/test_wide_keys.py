"""With 50,000 nodes, `row * num_nodes + col` passes the range of int32."""
import torch

from torch_geometric import EdgeIndex
from torch_geometric.metrics import LinkPredPrecision
from torch_geometric.utils import coalesce, is_undirected, sort_edge_index

EDGES = torch.tensor([[49_999, 3], [2, 4]], dtype=torch.int32)


def test_sorting_and_merging():
    for out in coalesce(EDGES), sort_edge_index(EDGES):
        assert out.tolist() == [[3, 49_999], [4, 2]]
        assert out.dtype == torch.int32


def test_pairs_whose_keys_would_meet():
    edges = torch.tensor([[0, 2**16], [1, 1]], dtype=torch.int32)
    assert coalesce(edges, num_nodes=2**17).equal(edges)
    both = torch.cat([edges, edges.flip(0)], dim=1)
    assert is_undirected(both, num_nodes=2**17)
    assert EdgeIndex(both, is_undirected=True).validate().is_undirected


def test_metrics():
    users = torch.arange(50_000, dtype=torch.int32)
    metric = LinkPredPrecision(k=1)
    metric.update(users.view(-1, 1), torch.stack([users, users]))
    assert float(metric.compute()) == 1
