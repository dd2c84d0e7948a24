import torch

from torch_geometric.nn.functional import bro
from torch_geometric.utils import is_undirected, shuffle_node, to_nested_tensor

BATCH = torch.tensor([1, 0, 1, 0])


def test_bro():
    assert float(bro(torch.eye(2).repeat_interleave(2, dim=0), BATCH)) == 0


def test_to_nested_tensor():
    out = to_nested_tensor(torch.arange(4.0), BATCH)
    assert [part.tolist() for part in out.unbind()] == [[1, 3], [0, 2]]


def test_shuffled_nodes_stay_in_their_graph():
    torch.manual_seed(0)
    seen = {tuple(shuffle_node(BATCH, BATCH)[1].tolist()) for _ in range(40)}
    assert seen == {(0, 1, 2, 3), (2, 1, 0, 3), (0, 3, 2, 1), (2, 3, 0, 1)}


def test_repeated_edges_pair_up_in_any_order():
    edges = torch.tensor([[0, 0, 1, 1], [1, 1, 0, 0]])
    assert is_undirected(edges, torch.tensor([1, 2, 2, 1]))
    assert not is_undirected(edges, torch.tensor([1, 2, 2, 2]))
