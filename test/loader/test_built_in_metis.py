import sys

import pytest
import torch

from torch_geometric import backend
from torch_geometric.data import Data
from torch_geometric.loader import ClusterData, ClusterLoader
from torch_geometric.testing import withPackage


@pytest.fixture(autouse=True)
def built_in(monkeypatch):
    monkeypatch.setattr(backend, 'use_extensions', False)


def cliques(dtype=torch.long):
    """Four of them, whose nodes alternate, with loops and one-way edges."""
    nodes = torch.arange(24)
    same = (nodes[:, None] % 4 == nodes % 4).triu()
    return Data(x=nodes, edge_index=same.nonzero().t().repeat(1, 2).to(dtype))


@withPackage('pymetis')
@pytest.mark.parametrize('recursive', [False, True])
@pytest.mark.parametrize('dtype', [torch.int32, torch.int64])
def test_the_parts_are_the_cliques(recursive, dtype):
    parts = ClusterData(cliques(dtype), 4, recursive, log=False)
    assert sorted(sorted(part.x.tolist()) for part in parts) == [
        list(range(i, 24, 4)) for i in range(4)
    ]
    assert [part.num_edges for part in parts] == [42] * 4


@withPackage('pymetis')
@pytest.mark.parametrize('num_parts', [1, 24, 30])
def test_each_node_is_in_one_part(num_parts):
    parts = ClusterData(cliques(), num_parts, log=False)
    out, = ClusterLoader(parts, batch_size=num_parts)
    assert sorted(out.x.tolist()) == list(range(24))


def test_the_error_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, 'pymetis', None)
    with pytest.raises(ImportError, match=r'pyg-stable\[metis\]'):
        ClusterData(cliques(), 2, log=False)


def test_an_index_out_of_range_is_refused():
    data = cliques()
    data.edge_index[0, 0] = 10**7
    with pytest.raises(IndexError, match='10000000'):
        ClusterData(data, 2, log=False)
