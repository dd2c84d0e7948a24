import pickle

import torch

from torch_geometric.nn import DimeNet
from torch_geometric.testing import withPackage


@withPackage('pyg_lib', 'torch_sparse', 'sympy', 'scipy')
def test_a_pickle_predicts_the_same():
    model = DimeNet(4, 1, 1, 2, 2, 2, output_initializer='glorot_orthogonal')
    inputs = torch.tensor([1, 6, 8]), torch.rand(3, 3)
    assert pickle.loads(pickle.dumps(model))(*inputs).equal(model(*inputs))
