"""Workloads where a fast path or a check could cost more than the work.

Each sets itself up, and returns the step that is timed.
"""
from collections.abc import Callable
from typing import Any

import torch

Step = Callable[[], Any]


def _training(layer: torch.nn.Module, *inputs: Any) -> Step:
    return lambda: layer(*inputs).sum().backward()


def _edges(nodes: int, count: int) -> torch.Tensor:
    return torch.randint(nodes, (2, count))


def cached_layer(pyg: Any) -> Step:
    step = _training(pyg.nn.SGConv(16, 4, K=2, cached=True),
                     torch.randn(5000, 16), _edges(5000, 10**6))
    step()  # This fills the cache.
    return step


def few_edges(pyg: Any) -> Step:
    return _training(pyg.nn.GATv2Conv(8, 32, 4, add_self_loops=False),
                     torch.randn(10**5, 8), _edges(10**5, 8192))


def wide_edges(pyg: Any) -> Step:
    return _training(pyg.nn.TransformerConv(64, 16, 8, edge_dim=768),
                     torch.randn(4000, 64), _edges(4000, 8192),
                     torch.randn(8192, 768))


def few_rows(pyg: Any) -> Step:
    torch.use_deterministic_algorithms(True)
    rows = torch.randn(1000, 4)
    return lambda: pyg.utils.scatter(rows, torch.randint(10**6,
                                                         (1000, )), 0, 10**6)


def dense_adjacency(pyg: Any) -> Step:
    torch.use_deterministic_algorithms(True)
    batch, features = torch.arange(4800) // 150, torch.randn(9600, 4)
    first_nodes = torch.arange(9600) // 300 * 150
    return lambda: pyg.utils.to_dense_adj(first_nodes + _edges(150, 9600),
                                          batch, features)


def sparse_maximum(pyg: Any) -> Step:
    torch.use_deterministic_algorithms(True)
    matrix = pyg.utils.to_torch_csr_tensor(_edges(4000, 200_000), size=4000)
    return _training(pyg.nn.SAGEConv(128, 16, 'max'),
                     torch.randn(4000, 128, requires_grad=True), matrix)


def _reduction(module: torch.nn.Module, rows: int, groups: int,
               call: Callable[..., torch.Tensor]) -> Step:
    x = torch.randn(rows, 64, requires_grad=True)
    return lambda: torch.autograd.grad(
        call(module, x, torch.randint(groups, (rows, ))).square().sum(), x)


def variance(pyg: Any) -> Step:
    return _reduction(pyg.nn.VarAggregation(), 50_000, 5000,
                      lambda aggr, x, index: aggr(x, index, dim_size=5000))


def typed_norm(pyg: Any) -> Step:
    return _reduction(pyg.nn.HeteroBatchNorm(64, 8), 50_000, 8,
                      lambda norm, x, types: norm(x, types))


def sorted_maximum(pyg: Any) -> Step:
    ptr = torch.arange(0, 50_001, 10)
    return _reduction(pyg.nn.MaxAggregation(), 50_000, 1,
                      lambda aggr, x, _: aggr(x, ptr=ptr))


def small_transforms(pyg: Any) -> Step:
    graph = pyg.data.Data(torch.randn(25, 8), _edges(25, 50),
                          torch.randn(50, 4))
    transform = pyg.transforms.Compose([
        pyg.transforms.ToUndirected(),
        pyg.transforms.AddSelfLoops('edge_attr'),
        pyg.transforms.VirtualNode()
    ])
    return lambda: [transform(graph) for _ in range(100)]
