import pytest
import torch

from torch_geometric import nn
from torch_geometric.testing.recorder import OperationRecorder

EDGES = torch.tensor([[0, 1, 1, 2], [1, 0, 2, 1]])


@pytest.mark.parametrize('flag', [False, True])
@pytest.mark.parametrize('call', [
    lambda x: nn.InnerProductDecoder()(x, EDGES),
    lambda x: nn.models.ARLinkPredictor(4, 4)(x, EDGES),
    lambda x: nn.LightGCN(3, 4, 1)(EDGES),
    lambda x: nn.Set2Set(4, 1)(x),
    lambda x: nn.TopKPooling(4)(x, EDGES)[0],
])
def test_backward_does_not_accumulate_by_indexing(call, flag):
    # That is atomic on several CPU threads too, where `index_add` is not.
    def refuse(op):
        return op.is_unordered and (flag or 'index_put' in op.name)

    x = torch.randn(3, 4, requires_grad=True)
    torch.use_deterministic_algorithms(flag)
    try:
        with OperationRecorder(refuse) as recorder:
            call(x).sum().backward()
    finally:
        torch.use_deterministic_algorithms(False)
    assert recorder.named('index_select')


def test_weights_and_types_may_come_as_a_column():
    x, values = torch.randn(3, 2), torch.tensor([1, 0, 1, 1])
    for conv, attr in [(nn.ChebConv(2, 2, 2), values + 0.5),
                       (nn.FastRGCNConv(2, 2, 2, num_blocks=2,
                                        aggr='add'), values)]:
        torch.testing.assert_close(conv(x, EDGES, attr[:, None]),
                                   conv(x, EDGES, attr))
