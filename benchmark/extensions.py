"""The built-in extensions, and the real ones. Each task returns its step."""
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

from benchmark import points
from benchmark.cases import Case


def _and_backward(function: Callable, x: Tensor) -> Callable:
    grad = torch.randn_like(function(x))
    return lambda: function(x.detach().requires_grad_()).backward(grad)


def _reduction(case: Case) -> str:
    return case.model.rpartition(' ')[2]


def scatter(case: Case, edges: Tensor, size: int) -> Callable:
    import torch_scatter

    reduce = _reduction(case)
    function = (torch_scatter.scatter_softmax if reduce == 'softmax' else
                partial(torch_scatter.scatter, reduce=reduce))
    return _and_backward(
        partial(function, index=edges[1], dim=0, dim_size=size),
        torch.randn(edges.size(1), case.channels))


def segment_csr(case: Case, edges: Tensor, size: int) -> Callable:
    import torch_scatter

    ptr = torch.searchsorted(edges[1].sort()[0], torch.arange(size + 1))
    return _and_backward(
        partial(torch_scatter.segment_csr, indptr=ptr,
                reduce=_reduction(case)),
        torch.randn(edges.size(1), case.channels))


def build(case: Case, edges: Tensor, size: int) -> Callable:
    from torch_sparse import SparseTensor

    edges = edges[:, torch.randperm(edges.size(1))]
    return partial(SparseTensor.from_edge_index, edges,
                   torch.rand(edges.size(1)), (size, size))


def matmul(case: Case, edges: Tensor, size: int) -> Callable:
    adj = build(case, edges, size)()
    return _and_backward(partial(adj.matmul, reduce=_reduction(case)),
                         torch.randn(size, case.channels))


def square(case: Case, edges: Tensor, size: int) -> Callable:
    adj = build(case, edges, size)()
    return partial(adj.matmul, adj)


def to_symmetric(case: Case, edges: Tensor, size: int) -> Callable:
    return build(case, edges, size)().to_symmetric


def index(case: Case, edges: Tensor, size: int) -> Callable:
    adj, nodes = build(case, edges, size)(), torch.randperm(size)[:size // 4]
    return lambda: adj[nodes, nodes]


def graph_of_points(case: Case) -> Callable:
    return getattr(points, case.model)(case, 'cluster')
