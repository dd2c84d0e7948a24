"""The operators under `torch.ops.torch_sparse`."""
from typing import Any

import torch
from torch import Tensor

from pyg_stable.extensions.kernels import matrix, sampling, typed
from pyg_stable.extensions.kernels.scatter import ptr_to_index
from torch_geometric import _ops
from torch_geometric.index import index2ptr
from torch_geometric.loader._ego import ego_subgraphs
from torch_geometric.loader._metis import metis_partition
from torch_geometric.sampler._hgt import sample_by_budget

Typed = dict[str, Tensor]


def cuda_version() -> int:
    return -1


def ind2ptr(index: Tensor, size: int) -> Tensor:
    return index2ptr(matrix.check_bounds(index, size, 'row'), size)


def ptr2ind(ptr: Tensor, size: int) -> Tensor:
    return ptr_to_index(ptr, size)


def non_diag_mask(row: Tensor, col: Tensor, rows: int, cols: int,
                  k: int) -> Tensor:
    """Marks the old entries, once diagonal `k` is put in among them."""
    first, length = max(-k, 0), max(min(rows + min(k, 0), cols - max(k, 0)), 0)
    passed = (row - first + (col > row + k)).clamp(0, length)
    mask = row.new_zeros(len(row) + length, dtype=torch.bool)
    return mask.index_fill_(0,
                            torch.arange(len(row), device=row.device) + passed,
                            True)


def _product(kernel: Any, reduce: str, row: Tensor | None, ptr: Tensor,
             col: Tensor, value: Tensor | None, x: Tensor) -> Any:
    row = ptr_to_index(ptr, len(col)) if row is None else row
    return kernel(row, col, value, len(ptr) - 1, x, reduce)


def spmm_sum(*args: Any) -> Tensor:
    return _product(matrix.product, 'sum', *(*args[:4], args[-1]))


def spmm_mean(*args: Any) -> Tensor:
    return _product(matrix.product, 'mean', *(*args[:4], args[-1]))


def spmm_min(*args: Any) -> tuple[Tensor, Tensor]:
    return _product(matrix.product_extreme, 'min', None, *args)


def spmm_max(*args: Any) -> tuple[Tensor, Tensor]:
    return _product(matrix.product_extreme, 'max', None, *args)


def partition(ptr: Tensor, col: Tensor, value: Tensor | None, parts: int,
              recursive: bool) -> Tensor:
    return partition2(ptr, col, value, None, parts, recursive)


def partition2(ptr: Tensor, col: Tensor, value: Tensor | None,
               node_weight: Tensor | None, parts: int, recursive: bool,
               workers: int = 0) -> Tensor:
    size = len(ptr) - 1
    ptr_to_index(ptr, len(matrix.check_bounds(col, size, 'col')))
    return metis_partition(ptr, col, parts, recursive, value, node_weight)


mt_partition = partition2


def random_walk(ptr: Tensor, col: Tensor, start: Tensor,
                length: int) -> Tensor:
    return _ops.random_walk(ptr, col, start, length)


def saint_subgraph(nodes: Tensor, ptr: Tensor, row: Tensor,
                   col: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    return sampling.induced(ptr, col, nodes)


def sample_adj(ptr: Tensor, col: Tensor, nodes: Tensor, count: int,
               replace: bool) -> tuple[Tensor, ...]:
    out = sampling.sample(ptr, col, nodes, [count], replace=replace)
    row, col, entry, found = out.targets[0], out.sources[0], out.edges[
        0], out.nodes[0]
    if (order := matrix.sorting_order(row, col, len(nodes),
                                      len(found))) is not None:
        col, entry = col[order], entry[order]
    return tuple(
        x.to(ptr.device)
        for x in (index2ptr(row, len(nodes)), col, found, entry))


def relabel(col: Tensor, nodes: Tensor) -> tuple[Tensor, Tensor]:
    """Numbers `nodes` first, and then the others as `col` names them."""
    both = torch.cat([nodes, col])
    names, group = both.unique(return_inverse=True)
    places = torch.arange(len(both), device=col.device)
    first = torch.empty_like(names).scatter_reduce_(0, group, places, 'amin',
                                                    include_self=False)[group]
    is_kept = (first == places) | (places < len(nodes))
    return (is_kept.cumsum(0) - 1)[first[len(nodes):]], both[is_kept]


def relabel_one_hop(ptr: Tensor, col: Tensor, value: Tensor | None,
                    nodes: Tensor, bipartite: bool) -> tuple[Any, ...]:
    out = sampling.sample(ptr, col, nodes, [-1])
    found = out.nodes[0]
    return (index2ptr(out.targets[0],
                      len(nodes if bipartite else found)), out.sources[0],
            None if value is None else value[out.edges[0]], found)


def ego_k_hop_sample_adj(ptr: Tensor, col: Tensor, roots: Tensor, depth: int,
                         count: int, replace: bool) -> tuple[Tensor, ...]:
    return ego_subgraphs(*sampling.checked_graph(ptr, col), roots, depth,
                         count, replace)


def neighbor_sample(ptr: Tensor, row: Tensor, seeds: Tensor,
                    fan_outs: list[int], replace: bool,
                    directed: bool) -> tuple[Tensor, ...]:
    out = sampling.sample(ptr, row, seeds, fan_outs, replace=replace,
                          is_induced=not directed)
    return out.nodes[0], out.sources[0], out.targets[0], out.edges[0]


def hetero_neighbor_sample(node_types: list[str], edge_types: list,
                           ptrs: Typed, rows: Typed, seeds: Typed,
                           fan_outs: dict, hops: int, replace: bool,
                           directed: bool) -> tuple[Typed, ...]:
    return hetero_temporal_neighbor_sample(node_types, edge_types, ptrs, rows,
                                           seeds, fan_outs, {}, hops, replace,
                                           directed)


def hetero_temporal_neighbor_sample(node_types: list[str], edge_types: list,
                                    ptrs: Typed, rows: Typed, seeds: Typed,
                                    fan_outs: dict, times: Typed, hops: int,
                                    replace: bool,
                                    directed: bool) -> tuple[Typed, ...]:
    sources, targets, nodes, edges, *_ = typed.sample_typed(
        node_types, edge_types, ptrs, rows, seeds, {
            name: counts[:hops]
            for name, counts in fan_outs.items()
        }, node_time=times or None, replace=replace, directed=directed,
        disjoint=bool(times))
    return nodes, sources, targets, edges


def hgt_sample(ptrs: Typed, rows: Typed, seeds: Typed, counts: dict,
               hops: int) -> tuple[Typed, ...]:
    sampler = typed.as_sampler(list(counts),
                               [name.split('__') for name in ptrs], ptrs, rows,
                               seeds)
    return sample_by_budget(sampler, ptrs, rows, seeds, counts, hops)
