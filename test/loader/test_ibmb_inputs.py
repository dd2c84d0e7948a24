import pytest
import torch

from torch_geometric.data import Data
from torch_geometric.loader import ibmb_loader
from torch_geometric.testing import withPackage
from torch_geometric.utils import get_ppr

# A pair, and a triangle:
EDGES = torch.tensor([[0, 1, 2, 2, 3, 3, 4, 4], [1, 0, 3, 4, 2, 4, 2, 3]])


def graph(edges=EDGES):
    return Data(x=torch.arange(5), y=torch.arange(5) % 2, edge_index=edges,
                edge_weight=edges[0].float())


@pytest.mark.parametrize('make', [
    lambda g, seeds: ibmb_loader.IBMBBatchLoader(g, 'rand', 2, seeds),
    lambda g, seeds: ibmb_loader.IBMBNodeLoader(g, 'rand', seeds, 2, 2),
])
def test_negative_indices(make):
    with pytest.raises(IndexError, match="-1 in the seeds"):
        make(graph(), torch.tensor([-1]))
    with pytest.raises(IndexError, match="-1 in 'edge_index'"):
        make(graph(EDGES - 1), torch.tensor([0]))


@withPackage('numba')
def test_negative_target():
    with pytest.raises(IndexError, match="'target'"):
        get_ppr(EDGES, target=torch.tensor([-1]))


@withPackage('torch_sparse')
def test_seeds_in_any_order(monkeypatch):
    found = torch.tensor([[4, 4, 4, 0, 0], [4, 2, 3, 0, 1]]), torch.ones(5)
    monkeypatch.setattr(ibmb_loader, 'get_ppr', lambda *_: found)
    _, near = ibmb_loader.topk_ppr_matrix(EDGES, 5, 0.2, 1e-5,
                                          torch.tensor([4, 0]), 3)
    assert [nodes.tolist() for nodes in near] == [[2, 3, 4], [0, 1]]


def test_attributes_follow():
    out = ibmb_loader.get_subgraph(torch.tensor([2, 4]), graph(), 'edge_index',
                                   None)
    assert out.edge_weight.tolist() == [2, 4]


def test_the_samplers_can_be_built():
    assert list(ibmb_loader.IBMBOrderedSampler([1, 0])) == [1, 0]
    distances = (1 - torch.eye(3)).double().numpy()
    assert sorted(ibmb_loader.IBMBWeightedSampler(distances)) == [0, 1, 2]
