import pytest
import torch

from torch_geometric.utils import bipartite_subgraph, k_hop_subgraph, subgraph

PATH = torch.tensor([[0, 1, 2], [1, 2, 3]])


@pytest.mark.parametrize(
    'subset',
    [[-2, -1], torch.tensor([2, -1]), [False, False, True, True]])
def test_a_subset_means_what_it_means_for_a_tensor(subset):
    assert subgraph(subset, PATH, relabel_nodes=True)[0].tolist() == [[0], [1]]
    out, _ = bipartite_subgraph((subset, subset), PATH, None, True, (4, 4))
    assert out.tolist() == [[0], [1]]
    assert k_hop_subgraph(subset, 1, PATH)[0].tolist() == [1, 2, 3]


def test_a_subset_may_name_isolated_last_nodes():
    assert subgraph([0, 1, 5], PATH)[0].tolist() == [[0], [1]]
    assert bipartite_subgraph(([4], [4]), PATH[:, :0])[0].shape == (2, 0)
    assert k_hop_subgraph(5, 1, PATH)[0].tolist() == [5]


def test_too_far_back():
    with pytest.raises(IndexError):
        subgraph([-5], PATH)
