import itertools

import pytest
import torch

from torch_geometric.data import Data
from torch_geometric.transforms import LineGraph


@pytest.mark.parametrize('seed', range(5))
@pytest.mark.parametrize('is_directed', [False, True])
def test_edges_that_meet_are_joined(is_directed, seed):
    torch.manual_seed(seed)
    weights = torch.rand(5, 5) * (torch.rand(5, 5) < 0.1 * seed)
    weights = weights if is_directed else weights + weights.t()
    index = weights.nonzero().t()
    index = index[:, torch.randperm(index.size(1))]
    data = Data(edge_index=index, edge_attr=weights[tuple(index)],
                pos=torch.ones(5, 2), edge_type=index.sum(dim=0))
    out = LineGraph(force_directed=is_directed)(data)

    edges = (weights if is_directed else weights.triu()).nonzero().tolist()
    joined = [[i, j]
              for (i, a), (j,
                           b) in itertools.product(enumerate(edges), repeat=2)
              if (a[1] == b[0] if is_directed else i != j and {*a} & {*b})]
    assert out.edge_index.t().tolist() == joined
    assert out.num_nodes == len(edges) and 'pos' not in out
    assert out.node_type.tolist() == [i + j for i, j in edges]
    assert out.x.tolist() == [
        float(weights[i, j]) * (1 + (not is_directed and i != j))
        for i, j in edges
    ]
