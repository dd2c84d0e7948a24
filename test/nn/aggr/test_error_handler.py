import pytest
import torch

from torch_geometric.nn import aggr as aggrs
from torch_geometric.nn.conv import SimpleConv


class Failing(aggrs.Aggregation):
    def __init__(self, error):
        super().__init__()
        self.error = error

    def forward(self, *args, **kwargs):
        raise self.error


class OnBrokenDevice(torch.Tensor):
    def max(self):
        raise RuntimeError("a second error, from reading the index")

    min = max


@pytest.mark.parametrize('message', [
    "CUDA error: an illegal memory access was encountered",
    "index out of bounds in a device-side assertion",
])
@pytest.mark.parametrize('index', [
    torch.tensor([0, 1]).as_subclass(OnBrokenDevice),
    torch.tensor([0, 1], device='meta'),
], ids=['broken', 'meta'])
def test_error_survives_an_unreadable_index(message, index):
    error = RuntimeError(message)
    with pytest.raises(RuntimeError) as caught:
        Failing(error)(torch.ones(2, 1), index, dim_size=2)
    assert caught.value is error


def test_unrelated_error_is_not_blamed_on_dim_size():
    error = torch.cuda.OutOfMemoryError("CUDA out of memory")
    with pytest.raises(RuntimeError) as caught:
        Failing(error)(torch.ones(2, 1), torch.tensor([0, 5]), dim_size=2)
    assert caught.value is error


@pytest.mark.parametrize('aggr', [
    aggrs.SumAggregation(),
    aggrs.MaxAggregation(),
    aggrs.SoftmaxAggregation(),
    aggrs.LSTMAggregation(1, 1),
    aggrs.MultiAggregation(['mean', 'std']),
])
def test_small_dim_size_is_still_explained(aggr):
    with pytest.raises(ValueError, match="expected >= '6'") as caught:
        aggr(torch.ones(2, 1), torch.tensor([0, 5]), dim_size=2)
    assert 'out of bounds' in str(caught.value.__cause__)


def test_message_passing_keeps_the_real_error():
    edge_index = torch.tensor([[0, 7], [1, 0]]).as_subclass(OnBrokenDevice)
    with pytest.raises((IndexError, RuntimeError), match="out of"):
        SimpleConv()(torch.ones(2, 1), edge_index)
