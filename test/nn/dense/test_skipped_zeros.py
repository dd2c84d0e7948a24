import pytest
import torch

from torch_geometric.nn import Linear, SAGEConv

ROWS = 2100


def derivatives(function, inputs, grad):
    out = function(*inputs)
    needed = [x for x in inputs if x.requires_grad]
    first = torch.autograd.grad(out, needed, grad, retain_graph=True)
    again = torch.autograd.grad(out, needed, grad, create_graph=True)
    second = torch.autograd.grad(sum(g.square().sum() for g in again), grad)
    return out, first, second


@pytest.mark.parametrize('used, read', [(ROWS, ROWS), (700, ROWS), (ROWS, 1),
                                        (1500, 600), (0, 0)])
@pytest.mark.parametrize('is_sparse', [False, True])
def test_it_equals_the_dense_product(used, read, is_sparse):
    layer = Linear(256, 32).double()
    x, grad = torch.randn(ROWS, 256).double(), torch.randn(ROWS, 32).double()
    x[used:], grad[read:] = 0, -0.0
    x = x * (torch.rand_like(x) < 0.02) if is_sparse else x.requires_grad_()
    inputs = x, layer.weight, layer.bias
    torch.testing.assert_close(
        derivatives(lambda x, *_: layer(x), inputs, grad.requires_grad_()),
        derivatives(lambda x, w, b: x @ w.t() + b, inputs, grad))


def test_no_nan_is_hidden():
    layer, x = Linear(256, 32), torch.zeros(ROWS, 256)
    grad = torch.zeros(ROWS, 32)
    grad[1000, 3] = float('nan')
    layer(x).backward(grad)
    assert layer.weight.grad[3].isnan().all()
    layer.weight.data[5, 7] = float('nan')
    assert layer(x)[:, 5].isnan().all()


@pytest.mark.parametrize('aggr', ['mean', 'sum'])
def test_sage_on_wide_features(aggr):
    layer = SAGEConv(256, 16, aggr, normalize=True).double()
    x = (torch.rand(ROWS, 256) < 0.02).double()
    edge_index = torch.randint(ROWS, (2, 5000))
    adj = torch.sparse_coo_tensor(edge_index.flip(0), torch.ones(5000),
                                  (ROWS, ROWS)).to_dense().double()
    if aggr == 'mean':
        adj = adj / adj.sum(1, keepdim=True).clamp(min=1)

    def dense(x, left, bias, right):
        out = adj @ x @ left.t() + bias + x @ right.t()
        return out / out.norm(dim=1, keepdim=True)

    inputs = x, *layer.parameters()
    grad = torch.randn(ROWS, 16).double().requires_grad_()
    torch.testing.assert_close(
        derivatives(lambda x, *_: layer(x, edge_index), inputs, grad),
        derivatives(dense, inputs, grad))
