import pytest
import torch

from torch_geometric.data import Batch, Data, HeteroData


def graph(*edges, **attrs):
    return Data(x=torch.ones(3, 1),
                edge_index=torch.tensor(edges).long().view(-1, 2).t(), **attrs)


def molecule(rings, target=0):
    data = HeteroData()
    data['atom'].x = torch.ones(2, 1)
    if rings:
        data['ring'].x = torch.ones(rings, 1)
        data['atom', 'ring'].edge_index = torch.tensor([[1], [target]])
    return data


@pytest.mark.parametrize('node', [-1, 3])
@pytest.mark.parametrize('place', [0, 2, 3])
def test_a_node_of_another_graph_is_refused(node, place):
    graphs = [graph([0, 2]), graph(), graph([2, 1]), graph([1, 0])]
    assert Batch.from_data_list(graphs).validate()
    graphs[place] = graph([0, 1], [1, node])
    with pytest.raises(ValueError, match=f'graph {place} .* {node},.*3 nodes'):
        Batch.from_data_list(graphs)


def test_each_end_of_an_edge_type_has_its_own_range():
    assert Batch.from_data_list([molecule(1), molecule(3, 2)]).validate()
    with pytest.raises(ValueError, match="'ring'.*graph 0 .* 1,.*1 nodes"):
        Batch.from_data_list([molecule(1, 1), molecule(3)])


@pytest.mark.parametrize('rings', [(0, 1), (1, 0, 1)])
def test_a_missing_type_is_named(rings):
    with pytest.raises(ValueError, match=f"Graph {rings.index(0)}.*'ring'"):
        Batch.from_data_list([molecule(count) for count in rings])


def test_a_dropped_attribute_is_named():
    with pytest.warns(UserWarning, match=r"Graph 1 has \['y'\]"):
        Batch.from_data_list([graph(), graph(y=1)])


@pytest.mark.parametrize('attrs, match', [
    (dict(edge_attr=torch.ones(2, 4)), r"'edge_attr'.*1 edges.*\[2, 4\]"),
    (dict(pos=torch.ones(2, 3)), "'pos'.*3 nodes"),
    (dict(edge_index=torch.ones(2, 1)), 'integer type'),
    (dict(batch=torch.tensor([0, 1, 1])), 'graph 0 to graph 1'),
])
def test_validate(attrs, match):
    with pytest.raises(ValueError, match=match):
        graph([0, 1]).update(attrs).validate()


def test_values_are_checked_on_request():
    data = molecule(1)
    data['ring'].x[0] = float('nan')
    assert data.validate()
    with pytest.raises(ValueError, match="'x' of 'ring' holds 1 values"):
        data.validate(check_finite=True)
