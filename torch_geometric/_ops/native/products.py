r"""Calls `csrc/products.cpp`."""
import math

import torch
from torch import Tensor

from torch_geometric._ops.native import unsorted
from torch_geometric._ops.native.adjacency import adjacency
from torch_geometric._ops.native.library import call
from torch_geometric._ops.native.tables import Tables, new_output
from torch_geometric._ops.operation import Groups
from torch_geometric._ops.paths import is_too_small_to_sort

# The `Divisor` at the sources, and that at the targets.
_DIVISORS = {'none': (0, 0), 'mean': (0, 1), 'symmetric': (2, 2)}


def neighbor_sum(source: Groups, target: Groups, x: Tensor,
                 weight: Tensor | None) -> Tensor:
    return normalized_sum(source, target, x, weight, 'none', False, False)


def normalized_sum(source: Groups, target: Groups, x: Tensor,
                   weight: Tensor | None, norm: str, adds_loops: bool,
                   is_transposed: bool) -> Tensor:
    own, other = (source, target) if is_transposed else (target, source)
    heads = 1 if weight is None else weight.size(1)
    if (heads == 1 and not adds_loops
            and norm != 'symmetric' and is_too_small_to_sort(
                own.index.numel(), math.prod(x.shape[1:]))):
        mean = (unsorted.NO_MEAN
                if norm == 'none' else unsorted.MEAN_OVER_OTHER
                if is_transposed else unsorted.MEAN_OVER_OWN)
        return unsorted.sum_unsorted(own, other, x, weight, mean)

    graph = degrees = adjacency(own, other, adds_loops)
    if is_transposed and norm != 'none':
        degrees = adjacency(target, source, adds_loops)
    out, tables = new_output(x, own.size, *x.shape[1:]), Tables()
    call('pyg_neighbor_sum', [
        *graph.words,
        *tables(x, weight),
        heads,
        *degrees.words[:2],
        *_DIVISORS[norm][::-1 if is_transposed else 1],
        torch.get_num_threads(),
        *tables(out),
    ])
    return out


def edge_dot(source: Groups, target: Groups, x_j: Tensor,
             x_i: Tensor) -> Tensor:
    graph, tables = adjacency(target, source), Tables()
    out = new_output(x_j, graph.num_slots, x_j.size(1))
    call('pyg_edge_dot', [
        *graph.words,
        *tables(x_j, x_i),
        torch.get_num_threads(),
        *tables(out),
    ])
    return out
