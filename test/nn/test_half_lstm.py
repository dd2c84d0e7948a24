import pytest
import torch

from torch_geometric import nn


@pytest.mark.parametrize('make, x', [
    (lambda: nn.LSTMAggregation(2, 2), torch.ones(3, 2)),
    (lambda: nn.Set2Set(2, 1), torch.ones(3, 2)),
    (lambda: nn.JumpingKnowledge('lstm', 2, 2), [torch.ones(3, 2)] * 2),
])
def test_an_lstm_is_given_the_type_of_autocast(make, x):
    # Whether float32 would fail depends on the processor.
    layer, given = make(), []
    layer.lstm.register_forward_pre_hook(lambda _, args: given.append(args[0]))
    with torch.autocast('cpu', torch.bfloat16):
        assert layer(x).isfinite().all()
    assert [x.dtype for x in given] == [torch.bfloat16]
