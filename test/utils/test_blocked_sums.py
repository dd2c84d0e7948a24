import pytest
import torch

from torch_geometric.nn import SimpleConv
from torch_geometric.testing import withDevice
from torch_geometric.testing.recorder import OperationRecorder


@withDevice
@pytest.mark.parametrize('aggr, value', [('sum', 4096), ('mean', 1)])
def test_large_messages_get_no_wide_copy(monkeypatch, device, aggr, value):
    monkeypatch.setattr('torch_geometric._ops.dispatch.heuristics.BLOCK', 1000)
    x = torch.ones(2, 3, dtype=torch.half, device=device, requires_grad=True)
    edge_index = torch.zeros(2, 4096, dtype=torch.long, device=device)

    def is_refused(op):
        is_narrow_sum = op.is_atomic and op.outputs[0][0] == torch.half
        return is_narrow_sum or (torch.float32, (4096, 3)) in op.outputs

    with OperationRecorder(refuse=is_refused):
        out = SimpleConv(aggr)(x, edge_index)
        out.sum().backward()
    assert out.dtype == torch.half
    assert out.tolist() == x.grad.tolist() == [[value] * 3, [0] * 3]
