import random

import pytest
import torch

import pyg_stable
from torch_geometric.transforms import BaseTransform, ToUndirected


class Edit(BaseTransform):
    def __init__(self, **changes):
        self.changes = changes

    def forward(self, data):
        for key, change in self.changes.items():
            data[key] = change(data)
        return data


FAULTS = {
    'reordered edges':
    (Edit(edge_index=lambda g: g.edge_index.flip(1)), 'in step'),
    'dropped edges':
    (Edit(edge_index=lambda g: g.edge_index[:, 1:]), 'in step'),
    'shuffled features': (Edit(x=lambda g: g.x.flip(0)), 'in step'),
    'renumbered faces':
    (Edit(face=lambda g: g.num_nodes - 1 - g.face), 'in step'),
    'NaN': (Edit(x=lambda g: (g.x - 0.5).log()), 'valid'),
    'mixed graphs': (Edit(x=lambda g: g.x - g.x.mean(dim=0)), 'batch'),
    'overflow': (Edit(edge_key=lambda g: g.edge_index[0] * 2**30), 'int32'),
    'order': (Edit(edge_rank=lambda g: torch.arange(g.num_edges)),
              'edge order'),
    'in place': (Edit(x=lambda g: g.x.mul_(2)), 'input untouched'),
}  # yapf: disable


@pytest.mark.parametrize('name', FAULTS)
def test_each_check_finds_its_fault(name):
    transform, check = FAULTS[name]
    skip = {'in step', 'valid', 'batch', 'int32', 'edge order',
            'input untouched'} - {check}  # yapf: disable
    report = pyg_stable.check_transform(transform, skip=skip)
    assert not report and f'{check}/ordinary' in report.failures
    assert check in str(report)


@pytest.mark.parametrize('transform', [
    Edit(x=lambda g: g.x + torch.randn_like(g.x)),
    lambda g: g.edge_subgraph(torch.rand(g.num_edges) < 0.5),
])
def test_a_sound_transform_passes_and_the_generators_stay(transform):
    state = random.getstate(), torch.get_rng_state().tolist()
    report = pyg_stable.check_transform(transform)
    assert report, report
    assert state == (random.getstate(), torch.get_rng_state().tolist())


def test_it_says_what_a_transform_lacks():
    def typed(data):
        return ToUndirected()(data.node_type_subgraph(['a']))

    with pytest.raises(ValueError, match="'prepare' or 'heterogeneous'"):
        pyg_stable.check_transform(typed)
    assert pyg_stable.check_transform(typed, heterogeneous=True)
    with pytest.raises(TypeError, match='already built'):
        pyg_stable.check_transform(ToUndirected)
    with pytest.raises(ValueError, match="'skip' names nothing"):
        pyg_stable.check_transform(ToUndirected(), skip='speed')
