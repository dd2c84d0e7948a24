import pytest
import torch

from torch_geometric import utils as U
from torch_geometric.data import Data
from torch_geometric.testing import withPackage

EDGES = torch.tensor([[0, 2], [0, 1]])


@withPackage('scipy')
@pytest.mark.parametrize('dtype', [torch.float, torch.half, torch.bfloat16])
def test_learned_weights(dtype):
    weight = torch.tensor([2, 3], dtype=dtype, requires_grad=True)
    assert U.to_scipy_sparse_matrix(EDGES,
                                    weight).toarray().tolist() == [[2, 0, 0],
                                                                   [0, 0, 0],
                                                                   [0, 3, 0]]
    with pytest.raises(ValueError, match="'edge_attr' must have one number"):
        U.to_scipy_sparse_matrix(EDGES, torch.ones(2, 2))


@withPackage('networkit')
def test_undirected_networkit():
    index, _ = U.from_networkit(U.to_networkit(EDGES, directed=False))
    assert sorted(index.t().tolist()) == [[0, 0], [1, 2], [2, 1]]
    index, _ = U.from_networkit(U.to_networkit(EDGES[:, :0], num_nodes=2))
    assert (index.shape, index.dtype) == ((2, 0), torch.long)


@withPackage('trimesh')
@pytest.mark.parametrize('dtype', [torch.double, torch.bfloat16])
def test_a_mesh_is_a_copy(dtype):
    data = Data(pos=torch.eye(3, dtype=dtype), face=torch.arange(3)[:, None])
    U.to_trimesh(data).vertices[:] = 0
    assert data.pos.equal(torch.eye(3, dtype=dtype))
    with pytest.raises(ValueError, match="'face'"):
        U.to_trimesh(Data(pos=data.pos, face=data.face.t()))
