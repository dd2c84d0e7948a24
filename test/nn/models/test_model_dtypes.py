import pytest
import torch

from torch_geometric.nn import GNNFF, ViSNet, gini
from torch_geometric.testing import withPackage
from torch_geometric.testing.recorder import OperationRecorder

Z, BATCH = torch.tensor([1, 6, 8, 1]), torch.zeros(4, dtype=torch.long)


@withPackage('pyg_lib')
def test_visnet_in_float64():
    model, pos = ViSNet(hidden_channels=16, num_layers=1), torch.rand(4, 3)
    expected = model(Z, pos, BATCH)[0]
    out = model.double()(Z, pos.double(), BATCH)[0]
    assert torch.allclose(out.float(), expected, atol=1e-4)


@withPackage('pyg_lib', 'torch_sparse')
def test_backward_adds_in_float32():
    pos = torch.rand(4, 3, dtype=torch.half, requires_grad=True)
    with OperationRecorder() as recorder:
        GNNFF(4, 4, 1).half()(Z, pos, BATCH).sum().backward()
    assert torch.half not in {
        op.outputs[0][0]
        for op in recorder.operations if op.name == 'index_put'
    }


def test_gini_of_many_rows():
    w = torch.tensor([[0., 1.]]).repeat(3000, 1).half()
    assert float(gini(w)) == pytest.approx(1, abs=1e-3)
