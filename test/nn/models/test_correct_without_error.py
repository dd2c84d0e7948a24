import pytest
import torch

from torch_geometric.nn import CorrectAndSmooth


@pytest.mark.parametrize('count', [0, 2])
def test_nothing_to_correct(count):
    y_soft = torch.eye(3)
    known = torch.arange(count)
    out = CorrectAndSmooth(2, 0.5, 2,
                           0.5).correct(y_soft, y_soft[known], known,
                                        torch.tensor([[0, 1], [1, 2]]))
    assert out.equal(y_soft)
