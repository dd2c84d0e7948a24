import math

import pytest
import torch

from torch_geometric import _ops, backend
from torch_geometric.nn import graclus, voxel_grid
from torch_geometric.utils import to_undirected


@pytest.fixture(autouse=True)
def built_in(monkeypatch):
    monkeypatch.setattr(backend, 'use_extensions', False)
    torch.manual_seed(0)


@pytest.mark.parametrize('dtype', [torch.int32, torch.int64])
@pytest.mark.parametrize('has_weight', [False, True])
def test_graclus_finds_a_maximal_matching(monkeypatch, has_weight, dtype):
    edge_index = to_undirected(torch.randint(40, (2, 60))).to(dtype)
    weight = torch.rand(edge_index.size(1)).half() if has_weight else None
    found = []
    for kernels in _ops.installed_backends():
        monkeypatch.setattr(backend, 'kernels', kernels)
        torch.manual_seed(1)
        found.append(graclus(edge_index, weight, 42).tolist())
    cluster = found[0]
    assert all(other == cluster for other in found)

    edges = set(map(tuple, edge_index.t().tolist()))
    for node, name in enumerate(cluster):
        assert cluster.count(name) <= 2 and cluster[name] == name <= node
        assert name == node or (name, node) in edges
    alone = {name for name in cluster if cluster.count(name) == 1}
    assert not [(u, v) for u, v in edges if u != v and {u, v} <= alone]


def test_graclus_takes_the_heaviest_edge():
    ring = torch.tensor([[0, 1, 2, 3], [1, 2, 3, 0]])
    ring, weight = to_undirected(ring, torch.tensor([1.0, 5, 2, 4]))
    for _ in range(10):
        assert graclus(ring, weight).tolist() == [0, 1, 1, 0]
    with pytest.raises(ValueError, match='NaN'):
        graclus(ring, weight * math.nan)
    with pytest.raises(IndexError, match='index 3'):
        graclus(ring, num_nodes=3)


@pytest.mark.parametrize('dtype', [torch.float32, torch.half, torch.bfloat16])
@pytest.mark.parametrize('bounds', [{}, dict(start=2.0, end=5.0)])
def test_points_share_a_number_only_in_one_voxel(dtype, bounds):
    pos = torch.randint(9, (9000, 2)).to(dtype)
    batch = torch.randint(3000, (9000, ))
    cell = ((pos.double() - bounds.get('start', 0)) / 2).trunc()
    key = torch.stack([batch, cell[:, 1], cell[:, 0]], dim=1)
    out = voxel_grid(pos, 2.0, batch, **bounds)
    assert torch.equal(
        out.unique(return_inverse=True)[1],
        key.unique(dim=0, return_inverse=True)[1])


@pytest.mark.parametrize('message, pos, size', [
    ('NaN', [0.0, math.nan], 1.0),
    ('positive', [0.0, 1.0], 0.0),
    ('int64', [[0.0] * 3, [1e8] * 3], 1.0),
])
def test_a_grid_that_cannot_be_numbered_is_refused(message, pos, size):
    with pytest.raises(ValueError, match=message):
        voxel_grid(torch.tensor(pos), size)
