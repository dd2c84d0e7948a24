import math

import torch

from torch_geometric.nn.conv.ppf_conv import point_pair_features


def test_a_loop_has_zero_features_and_a_finite_gradient():
    pos = torch.tensor([[0., 0, 0], [2, 0, 0]], requires_grad=True)
    normal = torch.tensor([[0., 0, 1], [-1, 0, 0]], requires_grad=True)
    i, j = torch.tensor([[0, 1, 0], [0, 1, 1]])

    out = point_pair_features(pos[i], pos[j], normal[i], normal[j])
    expected = [[0.] * 4, [0.] * 4, [2, math.pi / 2, math.pi, math.pi / 2]]
    assert out.allclose(torch.tensor(expected))

    out[:2].sum().backward()
    assert pos.grad.isfinite().all()
    assert normal.grad.isfinite().all()
