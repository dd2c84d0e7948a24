import pytest
import torch

from torch_geometric.testing.recorder import OperationRecorder

INDEX = torch.tensor([0, 0, 1])


@pytest.mark.parametrize('function, name', [
    (lambda x: x.index_select(0, INDEX), 'index_add'),
    (lambda x: x[INDEX], 'index_put'),
    (lambda x: x.gather(0, INDEX.view(-1, 1)), 'scatter_add'),
])
def test_recorder_refuses_unordered_backward(function, name):
    x = torch.ones(2, 2, requires_grad=True)
    with OperationRecorder(refuse=lambda op: op.is_unordered):
        out = function(x).sum()
        with pytest.raises(RuntimeError, match=f"Refused '.*{name}"):
            out.backward()


def test_recorder_accepts_flat_and_integer_sums():
    with OperationRecorder() as recorder:
        torch.zeros(2).scatter_add_(0, INDEX, torch.ones(3))
        INDEX.new_zeros(2, 1).index_add_(0, INDEX, INDEX.view(-1, 1))
    flat, integer = recorder.named('scatter_add', 'index_add')
    assert flat.is_atomic and not flat.is_unordered
    assert not integer.is_atomic


def test_recorder_sees_float64():
    x = torch.ones(2)
    with OperationRecorder() as recorder:
        x.double().float()
    assert [op.makes_float64 for op in recorder.operations] == [True, False]
