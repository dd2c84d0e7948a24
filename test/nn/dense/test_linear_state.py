from functools import partial

import pytest
import torch
from torch.nn.utils import parametrizations, prune

from torch_geometric.nn import HeteroLinear, Linear


def with_buffer(lin):
    lin.register_buffer('scale', torch.rand(1))
    return lin


@pytest.mark.parametrize('wrap', [
    parametrizations.weight_norm, parametrizations.spectral_norm, with_buffer,
    partial(prune.random_unstructured, name='weight', amount=4)
])
def test_it_saves_what_torch_saves(wrap):
    saved, loaded = wrap(Linear(3, 3)).eval(), wrap(Linear(3, 3)).eval()
    expected = wrap(torch.nn.Linear(3, 3)).state_dict()
    assert set(saved.state_dict()) == set(expected)
    loaded.load_state_dict(saved.state_dict())
    assert loaded(torch.eye(3)).equal(saved(torch.eye(3)))


def test_a_lazy_hetero_linear():
    saved, loaded = HeteroLinear(-1, 2, 2), HeteroLinear(-1, 2, 2)
    assert set(saved.state_dict()) == {'weight', 'bias'}
    inputs = torch.eye(3), torch.tensor([0, 1, 1])
    expected = saved(*inputs)
    loaded.load_state_dict(saved.state_dict())
    assert loaded(*inputs).equal(expected)
