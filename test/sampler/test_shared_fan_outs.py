from torch_geometric.sampler import NumNeighbors


def test_one_object_for_two_graphs():
    fan_outs = NumNeighbors([2])
    for name in 'ab':
        kind = (name, 'to', name)
        assert fan_outs.get_values([kind]) == {kind: [2]}
        assert fan_outs.get_mapped_values([kind]) == {'__'.join(kind): [2]}
    assert fan_outs.get_values() == [2]
