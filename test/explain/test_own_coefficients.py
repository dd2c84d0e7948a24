from functools import partial

import pytest
import torch

from torch_geometric.contrib.nn import PRBCDAttack
from torch_geometric.explain import GraphMaskExplainer, PGExplainer


@pytest.mark.parametrize('make, name', [
    (partial(PGExplainer, 1), 'edge_size'),
    (partial(GraphMaskExplainer, 1), 'node_feat_size'),
    (partial(PRBCDAttack, torch.nn.Identity(), 10), 'eps'),
])
def test_options_belong_to_one_instance(make, name):
    first = make()
    default = first.coeffs[name]
    assert make(**{name: 7}).coeffs[name] == 7
    assert first.coeffs[name] == make().coeffs[name] == default != 7
