import math

import pytest
import torch

import torch_geometric.transforms as T
from torch_geometric.data import Data


@pytest.mark.parametrize('transform, dims, expected', [
    (T.Cartesian(), 2, [0.5, 0.5]),
    (T.LocalCartesian(), 2, [0.5, 0.5]),
    (T.Distance(), 2, [0]),
    (T.Polar(), 2, [0, 0]),
    (T.Spherical(), 3, [0, 0, math.acos(0) / math.pi]),
])
def test_edges_of_no_length(transform, dims, expected):
    data = Data(pos=torch.ones(2, dims), edge_index=torch.tensor([[0], [1]]))
    assert transform(data).edge_attr[0].tolist() == pytest.approx(expected)


def test_points_in_one_place_move_to_the_origin():
    assert (T.NormalizeScale()(Data(pos=torch.ones(4, 3))).pos == 0).all()
