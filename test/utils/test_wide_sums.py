import pytest
import torch

from torch_geometric.nn import SimpleConv
from torch_geometric.testing import withDevice
from torch_geometric.testing.recorder import OperationRecorder
from torch_geometric.utils import degree, scatter, segment

HALF = [torch.float16, torch.bfloat16]


def is_narrow_sum(op):
    return op.is_atomic and op.outputs[0][0] in HALF


@withDevice
@pytest.mark.parametrize('dtype', HALF)
def test_long_sums_do_not_stall(device, dtype):
    ones = torch.ones(70_000, dtype=dtype, device=device)
    index = torch.zeros(70_000, dtype=torch.long, device=device)
    with OperationRecorder(refuse=is_narrow_sum):
        outs = [
            scatter(ones[:4096], index[:4096]),
            degree(index[:4096], dtype=dtype),
            4096 * scatter(ones, index, reduce='mean'),
        ]
        if device.type != 'mps':
            outs.append(segment(ones[:4096], index.new_tensor([0, 4096])))
    assert all(out.dtype == dtype and out.item() == 4096 for out in outs)


@withDevice
@pytest.mark.parametrize('dtype', HALF)
def test_the_gradient_of_a_hub_does_not_stall(device, dtype):
    x = torch.ones(1, 2, dtype=dtype, device=device, requires_grad=True)
    edge_index = torch.zeros(2, 4096, dtype=torch.long, device=device)
    with OperationRecorder(refuse=is_narrow_sum):
        SimpleConv()(x, edge_index).sum().backward()
    assert x.grad.tolist() == [[4096, 4096]]
