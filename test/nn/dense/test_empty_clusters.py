import pytest
import torch

from torch_geometric.nn import dense_diff_pool, dense_mincut_pool


@pytest.mark.parametrize('pool', [dense_mincut_pool, dense_diff_pool])
@pytest.mark.parametrize('dtype', [torch.float32, torch.float16])
def test_unused_clusters_and_graphs_without_edges(pool, dtype):
    s = torch.tensor([200.0, 0, 0], dtype=dtype).repeat(2, 4, 1)
    adj = torch.stack([torch.ones(4, 4), torch.zeros(4, 4)]).to(dtype)
    outs = pool(torch.ones(2, 4, 1, dtype=dtype), adj, s.requires_grad_())
    sum(out.sum() for out in outs).backward()
    assert all(value.isfinite().all() for value in [*outs, s.grad])
    if pool is dense_mincut_pool:  # One cluster holds all edges of one graph.
        assert outs[2].item() == -0.5
