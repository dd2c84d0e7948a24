r"""Calls `csrc/message/spmm.cpp`."""
import math

import torch
from torch import Tensor

from torch_geometric._ops.backends.native import reduce
from torch_geometric._ops.backends.native.csr import packed
from torch_geometric._ops.backends.native.ffi import call, new_output, tables
from torch_geometric._ops.dispatch.heuristics import is_too_small_to_sort
from torch_geometric._ops.sparse.index import ScatterIndex

# The `Divisor` at the sources, and that at the targets.
_DIVISORS = {'none': (0, 0), 'mean': (0, 1), 'symmetric': (2, 2)}


def neighbor_sum(source: ScatterIndex, target: ScatterIndex, x: Tensor,
                 weight: Tensor | None) -> Tensor:
    return normalized_sum(source, target, x, weight, 'none', False, False)


def normalized_sum(source: ScatterIndex, target: ScatterIndex, x: Tensor,
                   weight: Tensor | None, norm: str, adds_loops: bool,
                   is_transposed: bool) -> Tensor:
    own, other = (source, target) if is_transposed else (target, source)
    heads = 1 if weight is None else weight.size(1)
    if (heads == 1 and not adds_loops
            and norm != 'symmetric' and is_too_small_to_sort(
                own.index.numel(), math.prod(x.shape[1:]))):
        mean = (reduce.NO_MEAN if norm == 'none' else reduce.MEAN_OVER_OTHER
                if is_transposed else reduce.MEAN_OVER_OWN)
        return reduce.sum_unsorted(own, other, x, weight, mean)

    graph = degrees = packed(own, other, adds_loops)
    if is_transposed and norm != 'none':
        degrees = packed(target, source, adds_loops)
    out = new_output(x, own.size, *x.shape[1:])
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
