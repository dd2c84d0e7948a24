"""The operators under `torch.ops.pyg`."""
from typing import Any

import torch
from torch import Tensor

from pyg_stable.extensions.kernels import (
    geometry,
    sampling,
    scatter,
    sparse_ops,
    typed,
)
from pyg_stable.extensions.kernels.scatter import ptr_to_index
from torch_geometric import _ops
from torch_geometric._lookup import gather
from torch_geometric._torch import is_eager
from torch_geometric.index import index2ptr

cuda_version = sparse_ops.cuda_version
edge_sample = sampling.edge_sample
grid_cluster = geometry.grid
spline_basis = geometry.spline_basis
spline_weighting = geometry.spline_weighting


def _batch(ptr: Tensor | None, x: Tensor) -> Tensor | None:
    return None if ptr is None else ptr_to_index(ptr, len(x))


def knn(x: Tensor, y: Tensor, ptr_x: Tensor | None, ptr_y: Tensor | None,
        k: int, cosine: bool, workers: int) -> Tensor:
    return geometry.nearest_k(x, y, _batch(ptr_x, x), _batch(ptr_y, y), k,
                              cosine, False)


def radius(x: Tensor, y: Tensor, ptr_x: Tensor | None, ptr_y: Tensor | None,
           r: float, limit: int, workers: int,
           skips_itself: bool = False) -> Tensor:
    return geometry.within(x, y, _batch(ptr_x, x), _batch(ptr_y, y), r, limit,
                           skips_itself)


def nearest(x: Tensor, y: Tensor, ptr_x: Tensor | None,
            ptr_y: Tensor | None) -> Tensor:
    return geometry.nearest_one(x, y, _batch(ptr_x, x), _batch(ptr_y, y))


def fps(x: Tensor, ptr: Tensor, ratio: float, random_start: bool) -> Tensor:
    return geometry.farthest(x, _batch(ptr, x), [ratio], random_start)


def graclus_cluster(ptr: Tensor, col: Tensor, weight: Tensor | None) -> Tensor:
    return _ops.match_neighbors(ptr, col, weight)


def segment_matmul(x: Tensor, ptr: Tensor, weight: Tensor) -> Tensor:
    if ptr.size(0) != weight.size(0) + 1:
        raise ValueError(f"'ptr' needs one entry more than the "
                         f"{weight.size(0)} matrices (got {ptr.size(0)})")
    if is_eager(ptr):
        parts = x.split(ptr.diff().tolist())
        return torch.cat([
            part @ matrix for part, matrix in zip(parts, weight, strict=True)
        ])
    index = ptr_to_index(ptr, x.size(0)).to(x.device)
    return (x @ weight)[index, torch.arange(x.size(0), device=x.device)]


def sampled_op(left: Tensor, right: Tensor, left_index: Tensor | None,
               right_index: Tensor | None, name: str) -> Tensor:
    left = left if left_index is None else gather(left, 0, left_index)
    right = right if right_index is None else gather(right, 0, right_index)
    if name not in ('add', 'sub', 'mul', 'div'):
        raise ValueError(f"There is no operation '{name}'")
    return getattr(torch, name)(left, right)


def softmax_csr(src: Tensor, ptr: Tensor, dim: int) -> Tensor:
    return scatter.scatter_softmax(src, ptr_to_index(ptr, src.size(dim)), dim,
                                   ptr.size(0) - 1)


def metis(ptr: Tensor, col: Tensor, parts: int, node_weight: Tensor | None,
          edge_weight: Tensor | None, recursive: bool) -> Tensor:
    return sparse_ops.partition2(ptr, col, edge_weight, node_weight, parts,
                                 recursive)


def random_walk(ptr: Tensor, col: Tensor, seeds: Tensor, length: int, p: float,
                q: float) -> Tensor:
    if p == q == 1 or sampling.checked_graph(ptr, col)[0].has_sorted_rows:
        return _ops.random_walk(ptr, col, seeds, length, p, q)
    return sampling.walk(ptr_to_index(ptr, len(col)), col, seeds,
                         len(ptr) - 1, length, p, q, False)[0]


def subgraph(ptr: Tensor, col: Tensor, nodes: Tensor,
             with_edges: bool) -> tuple[Tensor, Tensor, Tensor | None]:
    row, col, edges = sampling.induced(ptr, col, nodes)
    return index2ptr(row, len(nodes)), col, edges if with_edges else None


def hetero_neighbor_sample(node_types: list[str], edge_types: list, ptrs: dict,
                           cols: dict, seeds: dict, fan_outs: dict,
                           node_time: Any, edge_time: Any, seed_time: Any,
                           edge_weight: Any, csc: bool, replace: bool,
                           directed: bool, disjoint: bool, strategy: str,
                           with_edges: bool) -> tuple:
    kinds = [kind if csc else kind[::-1] for kind in edge_types]
    *sampled, node_counts, edge_counts = typed.sample_typed(
        node_types, kinds, ptrs, cols, seeds, fan_outs, seed_time, replace,
        directed, disjoint, strategy,
        names=['__'.join(kind) for kind in edge_types], node_time=node_time,
        edge_time=edge_time, edge_weight=edge_weight)
    found, expanded, nodes, edges, groups = sampled
    if disjoint:
        nodes = {
            kind: torch.stack([groups[kind], x], dim=1)
            for kind, x in nodes.items()
        }
    ends = (found, expanded) if csc else (expanded, found)
    return (*ends, nodes, edges if with_edges else None, node_counts or {
        kind: []
        for kind in nodes
    }, edge_counts or {
        name: []
        for name in edges
    })


def neighbor_sample(ptr: Tensor, col: Tensor, seeds: Tensor,
                    fan_outs: list[int], node_time: Any, edge_time: Any,
                    seed_time: Any, edge_weight: Any, *options: Any) -> tuple:
    def of(name: str, value: Any) -> dict | None:
        return None if value is None else {name: value}

    edge = 'v__to__v'
    out = hetero_neighbor_sample(['v'], [('v', 'to', 'v')], {edge: ptr},
                                 {edge: col}, {'v': seeds}, {edge: fan_outs},
                                 of('v', node_time), of(edge, edge_time),
                                 of('v', seed_time), of(edge,
                                                        edge_weight), *options)
    return tuple(by_type and next(iter(by_type.values())) for by_type in out)
