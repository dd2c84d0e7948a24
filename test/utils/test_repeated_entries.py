import pytest
import torch

from torch_geometric import EdgeIndex
from torch_geometric.nn import GCNConv
from torch_geometric.utils import add_remaining_self_loops, get_self_loop_attr

EDGES = torch.tensor([[0, 0, 0, 1], [0, 0, 1, 0]])


def test_the_loops_of_a_node_add_up_and_get_their_gradient():
    weight = torch.tensor([2.0, 3, 7, 11], requires_grad=True)
    out = add_remaining_self_loops(EDGES, weight, 0.5)[1]
    assert out.tolist() == [7, 11, 5, 0.5]
    assert torch.autograd.grad(out.sum(), weight)[0].tolist() == [1] * 4
    assert get_self_loop_attr(EDGES, weight).tolist() == [5, 0]


@pytest.mark.parametrize('num_edges', [30, 3000])
@pytest.mark.parametrize('improved', [False, True])
@pytest.mark.parametrize('is_weighted', [False, True])
def test_gcn_against_dense(num_edges, improved, is_weighted):
    torch.manual_seed(0)
    edges, x = torch.randint(5, (2, num_edges)), torch.randn(6, 8)
    edges[:, :3] = 0
    weight = torch.rand(num_edges) if is_weighted else torch.ones(num_edges)
    adj = torch.zeros(6, 6).index_put(tuple(edges.flip(0)), weight, True)
    loops = adj.diagonal() if is_weighted else adj.diagonal().sign()
    adj.diagonal().copy_(loops.where(loops > 0, 1.0 + improved))
    scale = adj.sum(dim=1, keepdim=True).rsqrt()

    conv = GCNConv(8, 8, improved)
    torch.testing.assert_close(conv(x, edges, weight if is_weighted else None),
                               scale * adj @ (scale * conv.lin(x)))


def test_a_dense_edge_index():
    edges = EdgeIndex(EDGES)
    assert edges.to_dense().tolist() == [[2, 1], [1, 0]]
    assert edges.to_dense(torch.tensor([2.0, 3, 7, 11]),
                          fill_value=-1).tolist() == [[5, 7], [11, -1]]
