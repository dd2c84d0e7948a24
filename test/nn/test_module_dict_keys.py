import pytest
import torch

from torch_geometric.nn import HeteroConv, SimpleConv


@pytest.mark.parametrize('name', ['rdf#type', 'to_', 'a___b', 'a.b'])
def test_a_relation_of_any_name_gets_its_edges(name):
    link = ('v', name, 'v')
    out = HeteroConv({link: SimpleConv()})({
        'v': torch.ones(1, 1)
    }, {
        link: torch.tensor([[0], [0]])
    })
    assert out['v'].item() == 1


def test_keys_that_collide_are_refused():
    with pytest.raises(ValueError, match='a#b'):
        HeteroConv({('v', name, 'v'): SimpleConv() for name in ('a.b', 'a#b')})
