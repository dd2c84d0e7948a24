import pytest
import torch

from torch_geometric import utils

EDGES = torch.tensor([[0, 0, 1], [0, 1, 0]])


@pytest.mark.filterwarnings('ignore:.*deprecated')
def test_dropout_doubles_no_loop():
    torch.manual_seed(0)
    out, ids = utils.dropout_edge(EDGES, 1e-9, force_undirected=True)
    assert out.equal(EDGES) and ids.tolist() == [0, 1, 1]
    out, ids = utils.dropout_adj(EDGES, torch.arange(3), 1e-9, True)
    assert out.equal(EDGES) and ids.tolist() == [0, 1, 1]


def test_each_loop_of_a_linked_node_stays():
    edges = torch.tensor([[1, 0, 1, 1], [1, 0, 1, 2]])
    out, ids, _ = utils.remove_isolated_nodes(edges, torch.arange(4))
    assert out.tolist() == [[0, 0, 0], [1, 0, 0]] and ids.tolist() == [3, 0, 2]
