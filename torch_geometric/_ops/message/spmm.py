r"""SpMM: the product of a sparse adjacency matrix with node features.

Node features are :obj:`[N, H, C]` and values per edge :obj:`[E, H]`, in the
caller's order. All tensors of a call have one dtype, float32 or wider. No
kernel makes a tensor of edges by channels.
"""
from typing import Any

import torch
from torch import Tensor

from torch_geometric._ops.operation import (
    OPERATIONS,
    Arguments,
    IndexedOperation,
    Needs,
    Tensors,
)
from torch_geometric._ops.segment.reduce import (
    count_rows,
    gather_rows,
    sum_rows,
)
from torch_geometric._ops.sparse.index import ScatterIndex
from torch_geometric._ops.sparse.self_loops import (
    count_loops,
    list_slots,
    with_spare_row,
)


def _edge_dot(*args: Any) -> Tensor:
    return OPERATIONS['edge_dot'](*args)  # SpMM and SDDMM need each other.


class NeighborSum(IndexedOperation):
    r"""Sums :obj:`x[source] * weight` by target."""
    schema = ('neighbor_sum(Tensor source, SymInt num_sources, '
              'Tensor target, SymInt num_targets, Tensor x, Tensor? weight, '
              'SymInt sort_from) -> Tensor')

    def shape(self, target: ScatterIndex, x: Tensor, **_: Any) -> Tensor:
        return x.new_empty(target.size, *x.shape[1:])

    def plain(self, source: ScatterIndex, target: ScatterIndex, x: Tensor,
              weight: Tensor | None) -> Tensor:
        x_j = gather_rows.plain(source, x)
        x_j = x_j if weight is None else x_j * weight.unsqueeze(-1)
        rows = x_j.reshape(x_j.size(0), x.size(1) * x.size(2))
        return sum_rows.plain(target, rows).view(target.size, *x.shape[1:])

    def save(self, out: Tensor, needs: Needs, args: Arguments) -> Tensors:
        return factors_for(needs, args, 'x', 'weight')

    def backward(self, grad: Tensor, needs: Needs, source: ScatterIndex,
                 target: ScatterIndex, x: Tensor,
                 weight: Tensor | None) -> Tensors:
        grads: Tensors = {}
        if 'x' in needs:
            grads['x'] = neighbor_sum(target, source, grad, weight)
        if 'weight' in needs:
            grads['weight'] = _edge_dot(source, target, x, grad)
        return grads


def factors_for(needs: Needs, args: Arguments, first: str,
                second: str) -> Tensors:
    r"""The gradient of each factor of a product reads the other one."""
    return {
        first: args[first] if second in needs else None,
        second: args[second] if first in needs else None,
    }


class NormalizedSum(IndexedOperation):
    r"""As :class:`NeighborSum`, with a weight for each slot. Features of one
    head may also be :obj:`[N, C]`.

    A :obj:`norm` of :obj:`"mean"` divides each term by the degree of its
    target, :obj:`"symmetric"` by the roots of the degrees of both ends, and
    :obj:`"none"` by nothing. A degree counts the edges into a node. With
    :obj:`is_transposed`, the same terms go from the targets to the sources.
    """
    schema = ('normalized_sum(Tensor source, SymInt num_sources, '
              'Tensor target, SymInt num_targets, Tensor x, Tensor? weight, '
              'str norm, bool adds_loops, bool is_transposed, '
              'SymInt sort_from) -> Tensor')

    def shape(self, source: ScatterIndex, target: ScatterIndex, x: Tensor,
              is_transposed: bool, **_: Any) -> Tensor:
        end = source if is_transposed else target
        return x.new_empty(end.size, *x.shape[1:])

    def plain(self, source: ScatterIndex, target: ScatterIndex, x: Tensor,
              weight: Tensor | None, norm: str, adds_loops: bool,
              is_transposed: bool) -> Tensor:
        if x.dim() == 2:
            return self.plain(source, target, x.unsqueeze(1), weight, norm,
                              adds_loops, is_transposed).squeeze(1)
        at_source, at_target = _factors(source, target, x, norm, adds_loops)
        sources, targets = list_slots(source, target, adds_loops)
        if is_transposed:
            x = with_spare_row(x * at_target)
            return neighbor_sum(targets, sources, x, weight) * at_source
        out = neighbor_sum(sources, targets, x * at_source, weight)
        return out[:-1] * at_target

    def save(self, out: Tensor, needs: Needs, args: Arguments) -> Tensors:
        return factors_for(needs, args, 'x', 'weight')

    def backward(self, grad: Tensor, needs: Needs, source: ScatterIndex,
                 target: ScatterIndex, x: Tensor, weight: Tensor | None,
                 norm: str, adds_loops: bool, is_transposed: bool) -> Tensors:
        grads: Tensors = {}
        if 'x' in needs:
            grads['x'] = normalized_sum(source, target, grad, weight, norm,
                                        adds_loops, not is_transposed)
        if 'weight' in needs:
            x_j, x_i = (grad, x) if is_transposed else (x, grad)
            grads['weight'] = _slot_dots(source, target, x_j, x_i, norm,
                                         adds_loops)
        return grads


def _factors(source: ScatterIndex, target: ScatterIndex, like: Tensor,
             norm: str,
             adds_loops: bool) -> tuple[Tensor | float, Tensor | float]:
    if norm == 'none':
        return 1.0, 1.0
    degree = count_rows(list_slots(source, target, adds_loops)[1])[:-1]
    inverse = ((degree > 0) / degree.clamp(min=1).to(like)).view(-1, 1, 1)
    return (1.0, inverse) if norm == 'mean' else (inverse.sqrt(), ) * 2


def _slot_dots(source: ScatterIndex, target: ScatterIndex, x_j: Tensor,
               x_i: Tensor, norm: str, adds_loops: bool) -> Tensor:
    if x_j.dim() == 2:
        x_j, x_i = x_j.unsqueeze(1), x_i.unsqueeze(1)
    if norm != 'none':
        at_source, at_target = _factors(source, target, x_j, norm, adds_loops)
        x_j, x_i = x_j * at_source, x_i * at_target
    dots = _edge_dot(source, target, x_j, x_i)
    if not adds_loops:
        return dots
    is_loop = (source.index == target.index).view(-1, 1)
    count = count_loops(source, target, True)
    return torch.cat(
        [dots.masked_fill(is_loop, 0.0), (x_j[:count] * x_i[:count]).sum(-1)])


neighbor_sum = NeighborSum()
normalized_sum = NormalizedSum()
