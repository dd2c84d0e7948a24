import pytest
import torch

from torch_geometric.utils import assortativity, normalized_cut


@pytest.mark.parametrize('size', [10, 300])
def test_assortativity_of_a_complete_graph_less_one_edge(size):
    pairs = torch.triu_indices(size, size, offset=1)[:, 1:]
    found = assortativity(torch.cat([pairs, pairs.flip(0)], dim=1))
    assert found == pytest.approx(-2 / (size - 1))


@pytest.mark.parametrize('width', [1, 2, 4])
def test_normalized_cut_scales_rows(width):
    edges = torch.tensor([[0, 1, 1, 1], [1, 0, 1, 1]])
    out = normalized_cut(edges, torch.full((4, width), 3.0))
    assert torch.allclose(out.t(), torch.tensor([[4.0, 4, 2, 2]] * width))
