import torch

from torch_geometric.nn import SignedGCN


def test_no_bias_unless_the_weights_have_one():
    inputs = torch.zeros(2, 2), *torch.tensor([[[0], [1]], [[1], [0]]])
    model, old = SignedGCN(2, 8, 2, bias=False), SignedGCN(2, 8, 2)
    assert not [key for key in model.state_dict() if 'bias' in key]
    assert not model(*inputs).any()
    model.load_state_dict(old.state_dict())
    assert model(*inputs).equal(old(*inputs))
