import copy
import random
import sys

import pytest
import torch

from torch_geometric.nn import Sequential

NAMES = ['my-layer', 'in', 'a b', '1st', 'print(42)', 'x;print(42)', 'é']


@pytest.mark.parametrize('name', NAMES)
def test_a_name_is_text(name, capsys):
    x = torch.tensor([-1., 2.])
    by_child = Sequential('x', {name: (torch.nn.ReLU(), 'x -> x')})
    by_value = Sequential('x', [(torch.nn.ReLU(), f'x -> {name}'),
                                (torch.neg, f'{name} -> x')])
    assert by_child(x).tolist() == [0, 2]
    assert by_value(x).tolist() == [0, -2]
    assert not capsys.readouterr().out


def test_copies_share_their_code_and_draw_nothing():
    model = Sequential('x', [(torch.nn.ReLU(), 'x -> x')])
    copy.deepcopy(model)
    before = len(sys.modules), random.getstate()
    copy.deepcopy(model)
    assert (len(sys.modules), random.getstate()) == before
