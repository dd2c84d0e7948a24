"""What holds for the fork's own operations holds for the extensions."""
import io

import pyg_lib
import pytest
import torch
import torch_cluster
import torch_scatter
import torch_sparse
import torch_spline_conv
from extension_calls import CALLS, run
from torch import Tensor
from torch_sparse import SparseTensor

import torch_geometric

pytestmark = pytest.mark.usefixtures('built_in')
INDEX = torch.tensor([2, 0, 2, 2, 3, 0])
PTR = torch.tensor([0, 2, 2, 5, 6])
ROW, COL = torch.tensor([[0, 0, 1, 3, 3, 3], [1, 5, 2, 0, 2, 4]])
ADJ = SparseTensor(row=ROW, col=COL, sparse_sizes=(6, 6))


def by_index(name):
    return lambda x: getattr(torch_scatter, name)(x, INDEX, 0, dim_size=5)


def product(reduce):
    return lambda x: ADJ.set_value(x[:, 0], 'coo').matmul(x, reduce)


OF_ROWS = {
    **{name: by_index(f'scatter_{name}')
       for name in ['sum', 'mean', 'softmax', 'log_softmax', 'logsumexp']},
    'max': lambda x: torch_scatter.scatter_max(x, INDEX, 0, dim_size=5)[0],
    'std': by_index('scatter_std'),
    'segment': lambda x: torch_scatter.segment_csr(x, PTR, reduce='mean'),
    'segment_min': lambda x: torch_scatter.segment_min_csr(x, PTR)[0],
    'gather': lambda x: torch_scatter.gather_coo(x, INDEX.sort()[0]),
    **{f'matmul_{name}': product(name) for name in ['sum', 'mean', 'max']},
    'sum_of_rows': lambda x: ADJ.set_value(x, 'coo').sum(1),
    'spmm': lambda x: torch_sparse.spmm(torch.stack([ROW, COL]), x[:, 0], 6,
                                        6, x),
}  # yapf: disable


@pytest.mark.parametrize('name', OF_ROWS)
def test_first_and_second_derivatives(name):
    x = torch.randn(6, 3, dtype=torch.double, requires_grad=True)
    assert torch.autograd.gradcheck(OF_ROWS[name], x)
    assert torch.autograd.gradgradcheck(OF_ROWS[name], x)


@pytest.mark.parametrize('name', OF_ROWS)
def test_compile_needs_no_graph_break(name):
    torch.compiler.reset()
    compiled = torch.compile(OF_ROWS[name], backend='aot_eager',
                             fullgraph=True)
    x = torch.randn(6, 3, requires_grad=True)
    results = [(out := f(x), torch.autograd.grad(out.square().sum(), x))
               for f in (compiled, OF_ROWS[name])]
    torch.testing.assert_close(*results)


@pytest.mark.parametrize('name', OF_ROWS)
def test_vmap(name):
    x = torch.randn(2, 6, 3)
    torch.testing.assert_close(
        torch.func.vmap(OF_ROWS[name])(x),
        torch.stack([OF_ROWS[name](each) for each in x]))


def test_another_device():
    x, index = torch.randn(6, 3, device='meta'), INDEX.to('meta')
    for out in [
            torch_scatter.scatter(x, index, 0, dim_size=6, reduce='max'),
            torch_scatter.scatter_softmax(x, index, 0, dim_size=6),
            ADJ.to('meta').t().matmul(x, 'mean'),
    ]:
        assert out.is_meta and out.shape == x.shape


def test_the_reference_agrees_with_the_kernels():
    def numbers(value):
        if isinstance(value, list):
            return [numbers(x) for x in value if not isinstance(x, str)]
        return [] if isinstance(value, str) else value

    names = [name for name in CALLS if not name.startswith('method')]
    fast = [numbers(run(name)) for name in names]
    torch_geometric.backend.kernels = 'reference'
    torch.testing.assert_close(fast, [numbers(run(name)) for name in names])


@pytest.mark.parametrize('dtype', [torch.half, torch.bfloat16])
def test_a_hub_in_half_precision(dtype):
    x = torch.full((70_000, 2), 2.0, dtype=dtype, requires_grad=True)
    index = torch.zeros(len(x), dtype=torch.long)
    adj = SparseTensor(row=index, col=torch.arange(len(x)))
    for mean in [
            torch_scatter.scatter_mean(x, index, 0),
            torch_scatter.segment_csr(x, torch.tensor([0, len(x)]),
                                      reduce='mean'),
            adj.matmul(x, 'mean'),
    ]:
        assert mean.dtype == dtype and mean.tolist() == [[2, 2]]
    assert torch_scatter.scatter_add(x[:8192] / 2, index[:8192],
                                     0).tolist() == [[8192, 8192]]
    grad, = torch.autograd.grad(adj.t().matmul(x[:1])[:8192].sum(), x)
    assert grad[0].tolist() == [8192, 8192]


def test_any_number_of_threads_gives_the_same_bits():
    x, index = torch.randn(50_000, 16), torch.randint(40, (50_000, ))
    adj = SparseTensor(row=index, col=torch.arange(len(x)))
    results = []
    for threads in [1, 3]:
        torch.set_num_threads(threads)
        results.append(
            torch.cat([
                torch_scatter.scatter_add(x, index, 0), adj @ x,
                torch_scatter.scatter_softmax(x, index, 0)
            ]))
    assert results[0].equal(results[1])


def test_a_maximum_has_one_winner_and_skips_nan():
    x = torch.tensor([5, 5, torch.nan, 1.0], requires_grad=True)
    out, place = torch_scatter.scatter_max(x, torch.tensor([0, 0, 2, 2]))
    assert (out.tolist(), place.tolist()) == ([5, 0, 1], [0, 4, 3])
    assert torch.autograd.grad(out.sum(), x)[0].tolist() == [1, 0, 0, 1]


def test_a_product_has_its_gradient_at_zero():
    x = torch.tensor([2.0, 0.0], requires_grad=True)
    torch_scatter.scatter_mul(x, torch.tensor([0, 0])).backward()
    assert x.grad.tolist() == [0, 2]


@pytest.mark.parametrize('call', [
    lambda i: torch_scatter.scatter(torch.ones(2, 3), i, 0, dim_size=6),
    lambda i: torch_scatter.scatter_max(torch.ones(2, 3), i, 0, dim_size=6),
    lambda i: torch_scatter.scatter_softmax(torch.ones(2), i, dim_size=6),
    lambda i: torch_scatter.scatter(torch.ones(2, 2), torch.stack([i, i * 0]),
                                    dim_size=6),
    lambda i: torch_scatter.segment_csr(torch.ones(3), i),
    lambda i: torch_scatter.gather_coo(torch.ones(6), i),
    lambda i: SparseTensor(row=i, col=i * 0, sparse_sizes=(6, 6)),
    lambda i: SparseTensor(row=i * 0, col=i, sparse_sizes=(6, 6), is_sorted=
                           True, trust_data=True) @ torch.ones(6, 2),
    lambda i: SparseTensor(row=i * 0, col=i, sparse_sizes=(6, 6), is_sorted=
                           True, trust_data=True) @ ADJ,
    lambda i: ADJ.sample_adj(i, 2),
    lambda i: ADJ.random_walk(i, 2),
    lambda i: ADJ[i],
    lambda i: torch_cluster.random_walk(ROW, COL, i, 2, num_nodes=6),
    lambda i: torch_cluster.graclus_cluster(i * 0, i, num_nodes=6),
    lambda i: pyg_lib.sampler.neighbor_sample(PTR, COL, i, [2]),
])
@pytest.mark.parametrize('bad', [-7, 6])
def test_an_index_out_of_range(call, bad):
    with pytest.raises((IndexError, ValueError, RuntimeError)):
        call(torch.tensor([0, bad]))


def test_a_fan_out_of_one_draws_each_neighbor():
    drawn = {
        int(ADJ.sample_adj(torch.tensor([3]), 1)[1][1])
        for _ in range(60)
    }
    assert drawn == {0, 2, 4}


def test_a_biased_walk_follows_the_formula():
    node = torch.arange(50)
    row, col = node.repeat(2), torch.cat([node.roll(1), node.roll(-1)])
    walks = torch_cluster.random_walk(row, col, node.repeat(200), 2, p=4.0)
    assert abs((walks[:, 0] == walks[:, 2]).float().mean() - 0.2) < 0.02


def test_farthest_points_follow_the_seed():
    x, starts = torch.rand(100, 3), []
    for seed in [1, 1, 2]:
        torch.manual_seed(seed)
        starts.append(torch_cluster.fps(x, ratio=0.1).tolist())
    assert starts[0] == starts[1] != starts[2]


def test_past_its_limit_a_radius_keeps_the_lowest_indices():
    x = torch.tensor([[0.9], [0.5], [5.0], [0.1], [0.0]])
    assert torch_cluster.radius(x, x[4:], 1.0,
                                max_num_neighbors=2)[1].tolist() == [0, 1]


def test_a_linear_spline_interpolates():
    out = torch_spline_conv.spline_conv(torch.tensor([[0.0], [2.0]]),
                                        torch.tensor([[0], [1]]),
                                        torch.tensor([[0.25]]),
                                        torch.tensor([[[10.0]], [[20.0]]]),
                                        torch.tensor([2]),
                                        torch.tensor([1], dtype=torch.uint8))
    assert out.tolist() == [[25], [0]]


class Model(torch.nn.Module):
    def forward(self, x: Tensor, index: Tensor) -> Tensor:
        edges = torch_cluster.knn_graph(x, 2)
        adj = SparseTensor(row=edges[0], col=edges[1], value=x[edges[0], 0])
        adj = torch_sparse.fill_diag(adj.to_symmetric(), 1.0)
        adj = torch_sparse.mul(adj, torch_sparse.sum(adj, dim=1).view(-1, 1))
        adj = torch_sparse.matmul(adj, torch_sparse.t(adj), 'sum')
        x = torch_sparse.matmul(adj, x, 'mean')
        x = x + torch_scatter.scatter_softmax(x, index, 0)
        return torch_scatter.scatter(x, index, 0, reduce='max')


def transposed(adj: SparseTensor) -> SparseTensor:
    return torch_sparse.t(adj)


@pytest.mark.skipif(not hasattr(torch.jit, 'script'), reason='no TorchScript')
def test_a_matrix_as_an_argument_in_script():
    assert torch.jit.script(transposed)(ADJ) == ADJ.t()
    conv, x = torch_geometric.nn.AGNNConv(), torch.randn(6, 3)
    torch.testing.assert_close(torch.jit.script(conv)(x, ADJ), conv(x, ADJ))


@pytest.mark.skipif(not hasattr(torch.jit, 'script'), reason='no TorchScript')
def test_a_model_in_script():
    file = io.BytesIO()
    torch.jit.save(torch.jit.script(Model()), file)
    file.seek(0)
    x = torch.randn(6, 3)
    torch.testing.assert_close(
        torch.jit.load(file)(x, INDEX),
        Model()(x, INDEX))
