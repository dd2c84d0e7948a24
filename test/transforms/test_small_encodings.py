import pytest
import torch

import torch_geometric.transforms as T
from torch_geometric.data import Data
from torch_geometric.transforms import add_positional_encoding as module


@pytest.mark.parametrize('transform, shortcut', [
    (T.AddRandomWalkPE(6, 'pe'), 'return_odds'),
    (T.AddLaplacianEigenvectorPE(4, 'pe'), 'dense_laplacian'),
    (T.AddLaplacianEigenvectorPE(4, 'pe', True), 'dense_laplacian'),
])
@pytest.mark.parametrize('dtype', [None, torch.float32, torch.float64])
@pytest.mark.parametrize('size, count', [(1, 2), (3, 9), (40, 50), (40, 300)])
def test_small_graphs_keep_their_bits(transform, shortcut, dtype, size, count,
                                      monkeypatch):
    data = Data(edge_index=torch.randint(size, (2, count)), num_nodes=size)
    if dtype is not None:
        data.edge_weight = torch.rand(count, dtype=dtype) + 0.1
    results, taken, original = [], [], getattr(module, shortcut)
    for stand_in in (lambda *args: taken.append(original(*args)) or taken[0],
                     lambda *args: None):
        monkeypatch.setattr(module, shortcut, stand_in)
        torch.manual_seed(0)
        results.append(transform(data).pe)
    assert taken[0] is not None
    torch.testing.assert_close(*results, rtol=0, atol=0, check_stride=True)


def test_a_replaced_laplacian_runs(monkeypatch):
    monkeypatch.setattr(module, 'get_laplacian', lambda *args, **kwargs: 1 / 0)
    data = Data(edge_index=torch.tensor([[0, 1], [1, 0]]), num_nodes=2)
    with pytest.raises(ZeroDivisionError):
        T.AddLaplacianEigenvectorPE(1)(data)
