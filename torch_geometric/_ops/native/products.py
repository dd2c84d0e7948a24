r"""Calls `csrc/products.cpp`."""
import torch
from torch import Tensor

from torch_geometric._ops.native.adjacency import adjacency
from torch_geometric._ops.native.library import call, describe_index
from torch_geometric._ops.native.tables import Tables, new_output
from torch_geometric._ops.operation import Groups
from torch_geometric._ops.plan import check_range

# The `Divisor` at the sources, and that at the targets.
_DIVISORS = {'none': (0, 0), 'mean': (0, 1), 'symmetric': (2, 2)}


def neighbor_sum(source: Groups, target: Groups, x: Tensor,
                 weight: Tensor | None) -> Tensor:
    return normalized_sum(source, target, x, weight, 'none', False, False)


def normalized_sum(source: Groups, target: Groups, x: Tensor,
                   weight: Tensor | None, norm: str, adds_loops: bool,
                   is_transposed: bool) -> Tensor:
    own, other = (source, target) if is_transposed else (target, source)
    graph = degrees = adjacency(own, other, adds_loops)
    if is_transposed and norm != 'none':
        degrees = adjacency(target, source, adds_loops)
    out, tables = new_output(x, own.size, *x.shape[1:]), Tables()
    call('pyg_neighbor_sum', [
        *graph.words,
        *tables(x, weight),
        x.size(1),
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


def sum_rows(groups: Groups, rows: Tensor) -> Tensor:
    # Adding in the caller's order needs no plan.
    out = new_output(rows, groups.size, rows.size(1)).zero_()
    try:
        return add_rows(out, groups.index.contiguous(), rows)
    except IndexError:
        check_range(groups.index, groups.size)  # It names the index.
        raise


def add_rows(out: Tensor, to: Tensor, x: Tensor,
             picks: Tensor | None = None) -> Tensor:
    r"""Adds :obj:`x[picks]` to :obj:`out[to]`, in that order."""
    tables = Tables()
    call('pyg_add_rows', [
        *describe_index(to),
        *([0, 0, 0] if picks is None else describe_index(picks)),
        *tables(x),
        torch.get_num_threads(),
        *tables(out),
    ])
    return out
