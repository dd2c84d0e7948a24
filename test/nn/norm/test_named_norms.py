import pytest
import torch

from torch_geometric.corrections import set_corrected_results
from torch_geometric.nn import GCN, MLP, GPSConv, PairNorm

withModel = pytest.mark.parametrize('make', [
    lambda **kwargs: GCN(4, 16, 2, **kwargs),
    lambda **kwargs: MLP([4, 16, 4], **kwargs),
    lambda **kwargs: GPSConv(16, None, **kwargs),
])


def first_norm(model):
    return model.norm1 if isinstance(model, GPSConv) else model.norms[0]


def scale_of(model):
    out = first_norm(model)(torch.randn(6, 16))
    return round(out.square().sum(1).mean().sqrt().item(), 2)


@withModel
def test_channels_are_no_scale(make):
    assert scale_of(make(norm='pair_norm')) == 1
    assert scale_of(make(norm='pair_norm', norm_kwargs={'scale': 2})) == 2
    norm = first_norm(make(norm='graph_size_norm'))
    assert norm(torch.ones(4, 1)).mean() == 0.5


@withModel
def test_weights_keep_their_scale(make):
    with set_corrected_results('stock'):
        old = make(norm='pair_norm')
    model = make(norm='pair_norm')
    new = model.state_dict()
    with pytest.warns(UserWarning, match='channels is the scale'):
        model.load_state_dict(old.state_dict())
    assert scale_of(old) == scale_of(model) == 16
    model.load_state_dict(new)
    assert scale_of(model) == 1


@withModel
def test_loading_another_part_leaves_the_scale(make):
    whole = torch.nn.Sequential(torch.nn.Linear(1, 1), make(norm='pair_norm'))
    whole.load_state_dict({'0.bias': torch.ones(1)}, strict=False)
    assert scale_of(whole[1]) == 1


def test_a_scale_that_was_given_needs_no_key():
    assert not PairNorm().state_dict()
