import pytest
import torch

from torch_geometric.testing.recorder import OperationRecorder
from torch_geometric.utils import remove_self_loops


@pytest.mark.parametrize('dtype', [torch.int32, torch.int64])
@pytest.mark.parametrize('pairs', [[[0, 1], [2, 2], [1, 0]], [[0, 1], [1, 2]]])
def test_loops_are_dropped_into_a_new_tensor(pairs, dtype):
    pairs = pairs * 600
    edge_index = torch.tensor(pairs, dtype=dtype).t()
    with OperationRecorder() as recorder:
        out, _ = remove_self_loops(edge_index)
    assert not recorder.named('index')
    assert out.t().tolist() == [[i, j] for i, j in pairs if i != j]
    assert out.dtype == dtype and out.is_contiguous()
    out.zero_()
    assert edge_index.t().tolist() == pairs


def test_the_edges_and_the_result_stay_resizable():
    edge_index = torch.tensor([[0, 1, 1], [1, 0, 1]]).repeat(1, 600)
    kept, _ = remove_self_loops(edge_index)
    assert kept.tolist() == [[0, 1] * 600, [1, 0] * 600]
    assert edge_index.resize_(2, 9999).shape == kept.resize_(2, 9999).shape
