import torch

from torch_geometric import nn
from torch_geometric.data import Data
from torch_geometric.testing import withPackage

X, EDGES = torch.ones(2, 2), torch.tensor([[0], [1]])


def test_gmm_conv_without_a_root():
    conv = nn.GMMConv(2, 2, 1, 1, root_weight=False)
    assert not conv(X, EDGES, torch.ones(1, 1))[0].any()


def test_heads_without_attention():
    assert nn.HypergraphConv(2, 3, heads=2)(X, EDGES).shape == (2, 3)


def test_renet_with_two_layers():
    names = 'sub rel obj h_sub h_sub_t h_sub_batch h_obj h_obj_t h_obj_batch'
    data = Data(**dict.fromkeys(names.split(), EDGES[0]))
    model = nn.RENet(3, 1, 2, 2, num_layers=2)
    model(data)[0][0, 0].backward()
    assert model.sub_gru.weight_ih_l1.grad.any()


@withPackage('pyg_lib', 'torch_sparse')
def test_a_lone_last_atom_feels_no_force():
    pos = torch.tensor([[0., 0, 0], [1, 0, 0], [99, 0, 0]])
    out = nn.GNNFF(2, 2, 1).eval()(torch.ones(3, dtype=torch.long), pos)
    assert out[2].tolist() == [0, 0, 0]
