"""A last graph or node counts, also if no edge names it."""
import pytest
import torch

from torch_geometric import utils
from torch_geometric.utils.num_nodes import maybe_num_nodes_dict

PAIR = torch.tensor([[0, 1], [1, 0]])


def test_unbatch_edge_index():
    parts = utils.unbatch_edge_index(PAIR, torch.tensor([0, 0, 1]))
    assert [part.size(1) for part in parts] == [2, 0]


def test_laplacian():
    edges = torch.tensor([[0, 1, 2], [1, 0, 2]])
    index, weight = utils.get_laplacian(edges, normalization='sym')
    assert utils.to_dense_adj(index, edge_attr=weight)[0].tolist() == [
        [1, -1, 0], [-1, 1, 0], [0, 0, 1]
    ]  # yapf: disable


def test_homophily():
    edges = torch.cat([PAIR, PAIR + 2], dim=1)
    y, batch = torch.tensor([[0, 0, 1, 1, 0], [0, 0, 0, 0, 2]])
    out = utils.homophily(edges, y, batch, method='edge_insensitive')
    assert out.tolist() == [1, 0, 0]


def test_a_last_node_that_only_receives():
    _, weight = utils.normalize_edge_index(
        torch.tensor([[0, 1, 0], [1, 0, 2]]), add_self_loops=False)
    assert weight.tolist() == pytest.approx([0.5**0.5, 0.5**0.5, 0])


def test_a_type_without_edges():
    edges = {('a', 'to', 'a'): PAIR, ('a', 'to', 'b'): PAIR[:, :0]}
    assert maybe_num_nodes_dict(edges) == {'a': 2, 'b': 0}
