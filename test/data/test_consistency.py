import pytest
import torch

from torch_geometric.data import Batch, Data, HeteroData, InMemoryDataset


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


@pytest.mark.parametrize('first, second, name', [
    ({}, dict(y=1), "'y'"),
    (dict(meta={'a': 1}), dict(meta={'a': 1, 'b': 2}), r'meta\[b\]'),
    (dict(rings=[torch.ones(1)]), dict(rings=[torch.ones(1)] * 2), 'rings.1'),
])  # yapf: disable
def test_an_attribute_is_never_dropped(first, second, name):
    with pytest.raises(ValueError, match=f'Graph 1 has .*{name}'):
        Batch.from_data_list([graph(**first), graph(**second)])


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


@pytest.mark.parametrize('padding, attrs', [
    ([-1, -1], {}),
    ([3, 3], {}),
    ([0, -1], dict(edge_mask=torch.tensor([True, False]))),
    ([0, 3], dict(is_padding=torch.tensor([False, True]))),
    ([-1, 0], dict(edge_weight=torch.tensor([0.5, 0.0]))),
])
def test_padding_is_no_mistake(padding, attrs):
    graphs = [graph([0, 2], padding, **attrs)] * 2
    batch = Batch.from_data_list(graphs)
    assert batch.edge_index[:, ::2].tolist() == [[0, 3], [2, 5]]
    assert batch[1].edge_index.equal(graphs[1].edge_index)
    assert batch.edge_index.resize_(2, 99).size(1) == 99


def test_a_mask_that_keeps_the_edge_excuses_nothing():
    data = graph([0, 2], [0, 3], edge_mask=torch.tensor([True, True]))
    with pytest.raises(ValueError, match='node 3'):
        Batch.from_data_list([data, data])


def test_the_last_graphs_of_a_batch_may_lack_a_type():
    graphs = [molecule(1), molecule(3, 2), molecule(0)]
    batch = Batch.from_data_list(graphs)
    assert batch['atom', 'ring'].edge_index.tolist() == [[1, 3], [0, 3]]
    with pytest.raises(ValueError, match='Graph 2 lacks'):
        InMemoryDataset.collate(graphs)  # It could not give that graph back.


def test_a_count_of_nodes_is_lost_only_if_it_tells_more(recwarn):
    assert Batch.from_data_list([graph(), graph(num_nodes=3)]).num_nodes == 6
    assert len(recwarn) == 0
    with pytest.raises(ValueError, match='num_nodes'):
        Batch.from_data_list([graph(), graph(num_nodes=4)])


@pytest.mark.parametrize('attrs', [
    dict(x=torch.ones(5, 3, 2), num_nodes=3),
    dict(x=torch.ones(5, 3, 2), pos=torch.ones(3, 2)),
    dict(edge_attr=torch.ones(1, 4)),
    dict(edge_attr=torch.ones(5, 2, 4)),
    dict(x=torch.ones(3, 4), edge_attr=torch.ones(4)),
])
def test_validate_takes_what_the_layers_take(attrs):
    assert graph([0, 1], [1, 2]).update(attrs).validate()


def test_the_checks_can_be_turned_off(monkeypatch, recwarn):
    monkeypatch.setenv('PYG_CHECK_INPUTS', '0')
    batch = Batch.from_data_list([graph([0, 3]), graph([0, 1], y=1)])
    assert batch.edge_index.tolist() == [[0, 3], [3, 4]]
    assert 'ring' not in Batch.from_data_list([molecule(0),
                                               molecule(1)]).node_types
    assert graph([0, 1], pos=torch.ones(2, 3)).validate()
    assert len(recwarn) == 0
