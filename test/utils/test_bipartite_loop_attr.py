import pytest
import torch

from torch_geometric.utils import add_self_loops


@pytest.mark.parametrize('fill_value, loops', [
    ('mean', [0, 2]),
    ('add', [0, 4]),
    ('max', [0, 3]),
])
def test_loop_features_with_more_targets_than_sources(fill_value, loops):
    edge_index = torch.tensor([[0, 0, 1, 1], [1, 1, 2, 4]])
    features = [1.0, 3.0, 50.0, 70.0]
    edge_index, edge_attr = add_self_loops(edge_index, torch.tensor(features),
                                           fill_value, num_nodes=(2, 5))
    assert edge_index[:, 4:].tolist() == [[0, 1], [0, 1]]
    assert edge_attr.tolist() == features + loops
