import numpy as np
import pytest
import torch

from torch_geometric.data import Data, HeteroData
from torch_geometric.loader import LinkLoader, NodeLoader
from torch_geometric.sampler import BaseSampler

MASK = [False, False, True, True]
PAIRS = [[0, 1, 2], [1, 2, 3]]


class Unused(BaseSampler):
    sample_from_nodes = sample_from_edges = None


def nodes(*args, **kwargs):
    return NodeLoader(Data(num_nodes=4), Unused(), *args, **kwargs).input_data


def links(*args, **kwargs):
    return LinkLoader(Data(num_nodes=4), Unused(), *args, **kwargs).input_data


@pytest.mark.parametrize('form', [list, np.array, torch.tensor])
def test_forms(form):
    for seeds, times in [(MASK, [9, 8, 2, 1]), (MASK, [2, 1]), ([2, 3], [2,
                                                                         1])]:
        inputs = nodes(form(seeds), form(times))
        assert (inputs.node.tolist(), inputs.time.tolist()) == ([2, 3], [2, 1])

    inputs = links(form(PAIRS), form([0.5, 1.5, 2.5]), form([7, 8, 9]))
    assert [inputs.row.tolist(), inputs.col.tolist()] == PAIRS
    assert inputs.label.tolist() == [0.5, 1.5, 2.5]
    assert inputs.time.tolist() == [7, 8, 9]


def test_input_id_of_all_nodes():
    inputs = nodes(input_id=torch.tensor([9, 8, 7, 6]))
    assert inputs[[1]].input_id.tolist() == [8]


@pytest.mark.parametrize('name, build', [
    ('input_nodes', lambda: nodes(torch.tensor(MASK[1:]))),
    ('input_nodes', lambda: nodes(torch.ones(4, 2, dtype=torch.bool))),
    ('input_nodes', lambda: nodes([0.5])),
    ('input_nodes', lambda: nodes([-1])),
    ('input_time', lambda: nodes([2, 3], torch.arange(4))),
    ('edge_label_index', lambda: links(torch.tensor(PAIRS).t())),
    ('edge_label_index', lambda: links(torch.tensor(PAIRS) + 1)),
    ('edge_label', lambda: links(torch.tensor(PAIRS), torch.ones(4))),
    ('edge_label_time',
     lambda: links(torch.tensor(PAIRS), None, torch.ones(4))),
])
def test_refused(name, build):
    with pytest.raises((ValueError, IndexError), match=f"'{name}'"):
        build()


def test_an_unknown_type_is_not_added():
    data = HeteroData(a={'num_nodes': 2})
    with pytest.raises(ValueError, match="no node type 'b'"):
        NodeLoader(data, Unused(), 'b')
    with pytest.raises(ValueError, match='no edge type'):
        LinkLoader(data, Unused(), (('a', 'to', 'a'), None))
    assert data.metadata() == (['a'], [])
