import pytest
import torch

from torch_geometric.data import Batch, Data
from torch_geometric.testing import withDevice
from torch_geometric.testing.recorder import OperationRecorder


def graph(nodes, device='cpu', dtype=torch.long):
    edge_index = torch.tensor([[0], [nodes - 1]], dtype=dtype, device=device)
    return Data(torch.ones(nodes, 1, device=device), edge_index[:, :nodes])


@withDevice
@pytest.mark.parametrize('dtype', [torch.long, torch.int])
def test_offsets_and_the_batch_vector(device, dtype):
    if device.type == 'mps':
        pytest.skip("Collating keeps 'batch' on the CPU there")
    graphs = [graph(nodes, device, dtype) for nodes in (2, 0, 3)]
    batch = Batch.from_data_list(graphs)
    assert batch.edge_index.tolist() == [[0, 2], [1, 4]]
    assert batch.batch.tolist() == [0, 0, 2, 2, 2]
    assert (batch.edge_index.dtype, batch.batch.dtype) == (dtype, torch.long)
    assert batch.batch.device == device
    assert graphs[2].edge_index.tolist() == [[0], [2]]


def test_more_graphs_take_no_more_operations():
    def count(size):
        graphs = [graph(2)] * size
        with OperationRecorder() as recorder:
            Batch.from_data_list(graphs)
        return len(recorder.operations)

    assert count(50) == count(5)
