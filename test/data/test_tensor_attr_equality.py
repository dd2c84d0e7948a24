import torch

from torch_geometric.data import TensorAttr


def test_attributes_that_share_an_index_are_equal():
    index = torch.tensor([0, 1, 2])
    assert TensorAttr('v', 'x', index) == TensorAttr('v', 'x', index)
    assert TensorAttr('v', 'x', index) != TensorAttr('v', 'y', index)
    assert TensorAttr('v', 'x', index) != ('v', 'x', index)


def test_it_does_not_rest_on_the_generated_method():
    # That one changed in Python 3.13, so an older one would not show it.
    assert TensorAttr.__eq__.__code__.co_filename.endswith('feature_store.py')
