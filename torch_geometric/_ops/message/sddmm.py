r"""SDDMM: a value for each edge, from the features at both its ends.

Shapes and dtypes are as in :mod:`spmm`.
"""
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from torch_geometric._ops.message.spmm import factors_for, neighbor_sum
from torch_geometric._ops.operation import (
    Arguments,
    IndexedOperation,
    Needs,
    Tensors,
    tensors_in,
)
from torch_geometric._ops.segment.reduce import gather_rows, sum_rows
from torch_geometric._ops.segment.rows import leaky_backward
from torch_geometric._ops.sparse.index import ScatterIndex
from torch_geometric._precision import narrow, widen


class EdgeDot(IndexedOperation):
    r"""Returns :obj:`(x_j[source] * x_i[target]).sum(-1)`."""
    schema = ('edge_dot(Tensor source, SymInt num_sources, Tensor target, '
              'SymInt num_targets, Tensor x_j, Tensor x_i, SymInt sort_from) '
              '-> Tensor')

    def shape(self, source: ScatterIndex, x_j: Tensor, **_: Any) -> Tensor:
        return x_j.new_empty(source.index.size(0), x_j.size(1))

    def plain(self, source: ScatterIndex, target: ScatterIndex, x_j: Tensor,
              x_i: Tensor) -> Tensor:
        x_j = gather_rows.plain(source, x_j)
        return (x_j * gather_rows.plain(target, x_i)).sum(-1)

    def save(self, out: Tensor, needs: Needs, args: Arguments) -> Tensors:
        return factors_for(needs, args, 'x_j', 'x_i')

    def backward(self, grad: Tensor, needs: Needs, source: ScatterIndex,
                 target: ScatterIndex, x_j: Tensor, x_i: Tensor) -> Tensors:
        grads: Tensors = {}
        if 'x_j' in needs:
            grads['x_j'] = neighbor_sum(target, source, x_i, grad)
        if 'x_i' in needs:
            grads['x_i'] = neighbor_sum(source, target, x_j, grad)
        return grads


class EdgeSum(IndexedOperation):
    r"""Returns :obj:`x_j[source] + x_i[target]`, from :obj:`[N, H]` in any one
    dtype.
    """
    schema = ('edge_sum(Tensor source, SymInt num_sources, Tensor target, '
              'SymInt num_targets, Tensor x_j, Tensor x_i, SymInt sort_from) '
              '-> Tensor')

    def shape(self, source: ScatterIndex, x_j: Tensor, **_: Any) -> Tensor:
        return x_j.new_empty(source.index.size(0), x_j.size(1))

    def plain(self, source: ScatterIndex, target: ScatterIndex, x_j: Tensor,
              x_i: Tensor) -> Tensor:
        return gather_rows.plain(source, x_j) + gather_rows.plain(target, x_i)

    def backward(self, grad: Tensor, needs: Needs, source: ScatterIndex,
                 target: ScatterIndex, **_: Any) -> Tensors:
        wide, ends = widen(grad), {'x_j': source, 'x_i': target}
        return {
            name: narrow(sum_rows(end, wide), grad)
            for name, end in ends.items() if name in needs
        }


def _sum_of_terms(source: ScatterIndex, target: ScatterIndex, nodes: Tensor,
                  edge_attr: Tensor | None, weight: Tensor | None) -> Tensor:
    z = gather_rows(source, nodes[:source.size])
    z = z + gather_rows(target, nodes[source.size:])
    if edge_attr is None or weight is None:
        return z
    return z + (edge_attr @ weight.t()).view(z.shape)


class AdditiveScores(IndexedOperation):
    r"""Returns :obj:`(att * leaky_relu(z, slope)).sum(-1)`, where
    :obj:`z = x_j[source] + x_i[target] + edge_attr @ weight.t()`.
    :obj:`nodes` holds the rows of :obj:`x_j`, and then those of :obj:`x_i`.
    """
    schema = ('additive_scores(Tensor source, SymInt num_sources, '
              'Tensor target, SymInt num_targets, Tensor nodes, Tensor att, '
              'Tensor? edge_attr, Tensor? weight, float slope, '
              'SymInt sort_from) -> Tensor')

    def shape(self, source: ScatterIndex, nodes: Tensor, **_: Any) -> Tensor:
        return nodes.new_empty(source.index.size(0), nodes.size(1))

    def plain(self, source: ScatterIndex, target: ScatterIndex, nodes: Tensor,
              att: Tensor, edge_attr: Tensor | None, weight: Tensor | None,
              slope: float) -> Tensor:
        z = _sum_of_terms(source, target, nodes, edge_attr, weight)
        return (F.leaky_relu(z, slope) * att).sum(-1)

    def save(self, out: Tensor, needs: Needs, args: Arguments) -> Tensors:
        return tensors_in(args)

    def backward(self, grad: Tensor, needs: Needs, **args: Any) -> Tensors:
        with torch.autocast(grad.device.type, enabled=False):
            grads = additive_grads.in_backward(
                grad=grad, for_edge_attr='edge_attr' in needs, **args)
        return dict(
            zip(('nodes', 'att', 'edge_attr', 'weight'), grads, strict=True))


class AdditiveGrads(IndexedOperation):
    r"""The gradients of the four tensors of :class:`AdditiveScores`. One that
    is absent or not asked for is empty.
    """
    schema = ('additive_grads(Tensor source, SymInt num_sources, '
              'Tensor target, SymInt num_targets, Tensor grad, Tensor nodes, '
              'Tensor att, Tensor? edge_attr, Tensor? weight, float slope, '
              'bool for_edge_attr, SymInt sort_from) -> (Tensor, Tensor, '
              'Tensor, Tensor)')

    def shape(self, source: ScatterIndex, target: ScatterIndex, grad: Tensor,
              nodes: Tensor, att: Tensor, edge_attr: Tensor | None,
              weight: Tensor | None, slope: float,
              for_edge_attr: bool) -> tuple[Tensor, ...]:
        inputs = [nodes, att, edge_attr if for_edge_attr else None, weight]
        return tuple(
            grad.new_empty(0 if x is None else x.shape) for x in inputs)

    def plain(self, source: ScatterIndex, target: ScatterIndex, grad: Tensor,
              nodes: Tensor, att: Tensor, edge_attr: Tensor | None,
              weight: Tensor | None, slope: float,
              for_edge_attr: bool) -> tuple[Tensor, ...]:
        z = _sum_of_terms(source, target, nodes, edge_attr, weight)
        slopes = leaky_backward(grad.unsqueeze(-1), z.detach(), slope)
        z_grad = (slopes * att).reshape(z.size(0), att.numel())
        sums = torch.cat([sum_rows(source, z_grad), sum_rows(target, z_grad)])
        attr_grad, weight_grad = nodes.new_empty(0), nodes.new_empty(0)
        if edge_attr is not None and weight is not None:
            attr_grad = z_grad @ weight if for_edge_attr else attr_grad
            weight_grad = z_grad.t() @ edge_attr
        att_grad = (slopes * z).sum(0).reshape(att.shape)
        return sums.view(nodes.shape), att_grad, attr_grad, weight_grad


edge_dot = EdgeDot()
edge_sum = EdgeSum()
additive_scores = AdditiveScores()
additive_grads = AdditiveGrads()
