import pytest
import torch

import torch_geometric.typing
from torch_geometric.corrections import set_corrected_results
from torch_geometric.nn import ChebConv, GCNConv
from torch_geometric.nn.conv.gcn_conv import gcn_norm
from torch_geometric.typing import SparseTensor
from torch_geometric.utils import get_laplacian, to_dense_adj

ADJ = torch.tensor([[3.0, 1, 0], [2, 0, 4], [0, 5, 0]])


@pytest.mark.parametrize('improved', [False, True])
@pytest.mark.parametrize('weighted', [False, True])
def test_each_form_keeps_its_loops_and_gains_the_rest(improved, weighted):
    adj = ADJ if weighted else ADJ.sign()
    looped = adj + torch.diag(torch.tensor([0, 1, 1]) * (1.0 + improved))
    root = looped.sum(dim=1).sqrt()
    expected = looped / root / root.view(-1, 1)

    edge_index, weight = gcn_norm(adj.nonzero().t().flip(0),
                                  adj[adj > 0] if weighted else None, 3,
                                  improved)
    outs = [to_dense_adj(edge_index, edge_attr=weight)[0].t()]
    for sparse in [adj.to_sparse_coo(), adj.to_sparse_csr()]:
        outs.append(gcn_norm(sparse, None, 3, improved)[0].to_dense())
    if torch_geometric.typing.WITH_TORCH_SPARSE:
        sparse = SparseTensor.from_dense(adj, has_value=weighted)
        outs.append(gcn_norm(sparse, None, 3, improved).to_dense())
    for out in outs:
        torch.testing.assert_close(out, expected)


@pytest.mark.parametrize('conv', [GCNConv(1, 1), ChebConv(1, 1, K=2)])
def test_a_negative_degree_is_named(conv):
    edge_index = torch.tensor([[0, 1, 1, 2], [1, 0, 2, 1]])
    weight = torch.tensor([-4.0, -4, 1, 1], requires_grad=True)
    with pytest.warns(UserWarning, match="negative sum.*'edge_weight'"):
        out = conv(torch.ones(3, 1), edge_index, weight)
    out.sum().backward()
    assert out.isfinite().all() and weight.grad.isfinite().all()


@pytest.mark.parametrize('kind', ['sym', 'rw'])
def test_complex_weights(kind):
    adj = torch.tensor([[0, 1 + 1j, 0], [1 - 1j, 0, 0], [0, 0, 0]])
    edge_index = adj.nonzero().t()
    index, value = get_laplacian(edge_index, adj[tuple(edge_index)], kind,
                                 num_nodes=3)
    out = adj.new_zeros(3, 3).index_put(tuple(index), value, True)
    off_diagonal = {'sym': adj / 2**0.5, 'rw': (adj != 0) + 0j}[kind]
    torch.testing.assert_close(out, torch.eye(3) - off_diagonal)


def test_the_mode_stock_gives_the_loops_that_models_were_trained_with():
    def normalized(adj):
        scale = adj.sum(dim=1).rsqrt()
        return scale[:, None] * adj * scale

    with set_corrected_results('stock'):
        conv = GCNConv(3, 3, improved=True, bias=False)
    torch.nn.init.eye_(conv.lin.weight)
    x, swap = torch.eye(3), torch.tensor([[0, 1], [1, 0]])
    torch.testing.assert_close(
        conv(x, swap), normalized(x + to_dense_adj(swap, max_num_nodes=3)[0]))
    torch.testing.assert_close(conv(x, ADJ.to_sparse()),
                               normalized(ADJ + 2 * x))
    if torch_geometric.typing.WITH_TORCH_SPARSE:
        torch.testing.assert_close(conv(x, SparseTensor.from_dense(ADJ)),
                                   normalized(ADJ.clone().fill_diagonal_(2)))


def test_a_compiled_improved_layer_warns_too(monkeypatch):
    monkeypatch.setattr('torch_geometric.corrections._changes._warned', set())
    conv = GCNConv(3, 3, improved=True)
    del conv._result_mode  # As in an old pickle.
    with pytest.warns(match='self-loops weigh 2'):
        conv = torch.compile(conv, backend='eager')
        conv(torch.eye(3), torch.tensor([[0, 1], [1, 0]]))
