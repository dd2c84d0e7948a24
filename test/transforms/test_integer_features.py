import torch

import torch_geometric.transforms as T
from torch_geometric.data import Data

EDGES = torch.tensor([[0, 0, 1, 2], [1, 2, 0, 0]])


def test_fractions_are_not_cut_to_fit_integer_features():
    data = Data(x=torch.tensor([[5], [6], [7]]), edge_index=EDGES,
                pos=torch.tensor([[0.], [0.5],
                                  [2.]]), edge_attr=torch.tensor([1, 2, 1, 2]))
    assert T.Distance()(data).edge_attr.t().tolist() == [[1, 2, 1, 2],
                                                         [0.25, 1, 0.25, 1]]
    out = T.AddRandomWalkPE(2, attr_name=None)(data)
    assert out.x.tolist() == [[5, 0, 1], [6, 0, 0.5], [7, 0, 0.5]]
